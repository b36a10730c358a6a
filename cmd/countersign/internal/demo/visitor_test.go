package demo

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// visitor uses the pages as a browser without JavaScript would.
type visitor struct {
	t      *testing.T
	origin string
	client *http.Client
}

type page struct {
	*visitor
	path, html string
}

func newVisitor(t *testing.T, demo *running) *visitor {
	jar, err := cookiejar.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	return &visitor{t: t, origin: demo.origin, client: &http.Client{Jar: jar, Timeout: patience}}
}

func (v *visitor) get(path string) page {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil)
}

// awaits reloads a page, as its script would, until it shows the text.
func (v *visitor) awaits(path, text string) {
	v.t.Helper()
	refresh, deadline := time.Tick(50*time.Millisecond), time.After(patience)
	for !strings.Contains(v.get(path).html, text) {
		select {
		case <-refresh:
		case <-deadline:
			v.t.Fatalf("%s never showed %q", path, text)
		}
	}
}

func (v *visitor) become(person string) page {
	v.t.Helper()
	return v.send(http.MethodPost, pickerPath, url.Values{"person": {person}})
}

func (v *visitor) send(method, path string, form url.Values) page {
	v.t.Helper()
	request, err := http.NewRequest(method, v.origin+path, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	html, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return page{v, response.Request.URL.Path, string(html)}
}

func (p page) open(title string) page {
	p.t.Helper()
	return p.get(p.find(`href="([^"]+)">` + regexp.QuoteMeta(title)))
}

func (p page) press(label string) page {
	p.t.Helper()
	return p.send(http.MethodPost, p.path, url.Values{"csrf": {p.input("csrf")}, "token": {p.find(`value="([^"]+)">` + label)}})
}

func (p page) submit(reason, comment string) page {
	p.t.Helper()
	return p.send(http.MethodPost, p.path, url.Values{
		"csrf": {p.input("csrf")}, "token": {p.input("token")}, "submitted": {p.input("submitted")},
		"field.reason_code": {reason}, "field.comment": {comment},
	})
}

func (p page) input(name string) string {
	p.t.Helper()
	return p.find(`name="` + name + `" value="([^"]+)"`)
}

func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.html)
	if match == nil {
		p.t.Fatalf("%s has no %s:\n%s", p.path, pattern, p.html)
	}
	return match[1]
}

func (p page) shows(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.html, text) {
			p.t.Fatalf("%s does not show %q:\n%s", p.path, text, p.html)
		}
	}
	return p
}

func (p page) lacks(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.html, text) {
			p.t.Errorf("%s shows %q:\n%s", p.path, text, p.html)
		}
	}
}
