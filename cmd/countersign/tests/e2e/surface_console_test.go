package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

var consoleKeys = map[string]policy.Principal{ann: "ann", bob: "bob", cat: "cat", fay: "fay", sam: "sam", onlooker: "out", commander: "max", kim: "kim"}

// pageKey holds a card's address among the tokens of its buttons.
const pageKey = ""

// consoleSurface uses the pages as a browser without JavaScript would.
type consoleSurface struct {
	w *world

	mu      sync.Mutex
	answers map[string][]shown
	forms   map[string]*html.Node
}

func onConsole(w *world) {
	w.surface = &consoleSurface{w: w, answers: map[string][]shown{}, forms: map[string]*html.Node{}}
	withPolicy(`, channel: "slack:`+support+`"`, "")(w)
}

// visit signs in afresh, so that moving the clock ends no session, and reads a page or posts a form to it.
func (s *consoleSurface) visit(who, path string, form url.Values) (*html.Node, error) {
	signedIn := httptest.NewRecorder()
	s.w.must(s.w.Console.SignIn(s.w.Context(), signedIn, consoleKeys[who]))
	origin, _ := url.Parse(s.w.url)
	jar, _ := cookiejar.New(nil)
	cookie, _ := http.ParseSetCookie(signedIn.Header().Get("Set-Cookie"))
	jar.SetCookies(origin, []*http.Cookie{cookie})
	browser := &http.Client{Jar: jar, Transport: agentClient.Transport}

	if form == nil {
		return parsed(browser.Get(s.w.url + path))
	}
	page, err := parsed(browser.Get(s.w.url + "/commands"))
	if err != nil {
		return nil, err
	}
	form.Set("csrf", attribute(element(page, "name", "csrf"), "value"))
	return parsed(browser.PostForm(s.w.url+path, form))
}

func parsed(response *http.Response, err error) (*html.Node, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return html.Parse(response.Body)
}

func (s *consoleSurface) card(id string) (shown, bool) {
	page, err := s.visit(ann, "/proposals/"+id, nil)
	if err != nil || element(page, "id", "live") == nil {
		return shown{}, false
	}
	card := shownOnPage(element(page, "id", "live"))
	card.native.(map[string]string)[pageKey] = "/proposals/" + id
	card.files = map[string]string{}
	for node := range page.Descendants() {
		if link := attribute(node, "href"); strings.Contains(link, "/files/") {
			card.files[path.Base(link)] = s.w.browse(consoleKeys[ann], link).body
		}
	}
	return card, true
}

func (s *consoleSurface) press(who string, on shown, label, token string) error {
	tokens := on.native.(map[string]string)
	// A page has only the buttons that would work for its reader. One from another's page acts like an old form.
	address := tokens[pageKey]
	for reader := range consoleKeys {
		if tokens[label] != "" || address == "" {
			break
		}
		page, err := s.visit(reader, address, nil)
		if err != nil {
			return err
		}
		tokens = shownOnPage(page).native.(map[string]string)
	}
	own, found := tokens[label]
	if !found {
		return fmt.Errorf("there is no button %q", label)
	}
	if token == "" {
		token = own
	}
	return s.post(who, pathOf(own), url.Values{"token": {token}})
}

func pathOf(token string) string {
	request, _ := card.Token(token).Parse()
	return "/proposals/" + string(request.Proposal)
}

func (s *consoleSurface) submit(who string, values map[string]string) string {
	s.mu.Lock()
	token := attribute(element(s.forms[who], "name", "token"), "value")
	s.mu.Unlock()
	form, before := url.Values{"token": {token}, "submitted": {"yes"}}, len(s.replies(who))
	for name, value := range values {
		form.Set("field."+name, value)
	}
	if err := s.post(who, pathOf(token), form); err != nil {
		return err.Error()
	}
	if replies := s.replies(who); len(replies) > before {
		return replies[before].text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return shownOnPage(element(s.forms[who], "class", "error")).text
}

func (s *consoleSurface) command(who, line string) error {
	return s.post(who, "/commands", url.Values{"line": {line}})
}

func (s *consoleSurface) post(who, path string, form url.Values) error {
	page, err := s.visit(who, path, form)
	if confirming := confirmationOn(page); confirming != nil { // chat does not ask
		page, err = s.visit(who, path, confirming)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forms[who] = element(page, "id", "decision")
	switch answer := shownOnPage(element(page, "id", "answer")); {
	case answer.has("is recorded"), s.forms[who] != nil: // chat says nothing here either
	case answer.text != "":
		s.answers[who] = append(s.answers[who], answer)
	default:
		return errors.New(shownOnPage(element(page, "id", "content")).text)
	}
	return nil
}

// confirmationOn returns what confirms, if the page only asks whether the person is sure.
func confirmationOn(page *html.Node) url.Values {
	form := cmp.Or(element(page, "id", "confirm"), element(page, "id", "decision"))
	if form == nil {
		return nil
	}
	values := url.Values{}
	for node := range form.Descendants() {
		name := attribute(node, "name")
		if strings.HasPrefix(name, "field.") {
			return nil
		}
		if name != "" {
			values.Set(name, attribute(node, "value"))
		}
	}
	if request, ok := card.Token(values.Get("token")).Parse(); ok && card.ConfirmationForm(request) == nil {
		return nil
	}
	return values
}

func (s *consoleSurface) replies(who string) []shown {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.answers[who])
}

func shownOnPage(root *html.Node) shown {
	if root == nil {
		return shown{}
	}
	tokens := map[string]string{}
	page := shown{native: tokens}
	for node := range root.Descendants() {
		switch {
		case node.Type == html.TextNode && node.Parent.Data == "button":
			page.buttons, tokens[node.Data] = append(page.buttons, node.Data), attribute(node.Parent, "value")
		case node.Type == html.TextNode && (strings.TrimSpace(node.Data) != "" || !strings.Contains(node.Data, "\n")):
			page.text += node.Data
		case attribute(node, "class") == "value" && element(node.Parent, "class", "label") != nil:
			page.text += ": "
		case attribute(node, "class") == "row":
			page.text += "\n"
		case node.Data == "script" || strings.Contains(attribute(node, "href")+attribute(node, "src"), "evil"):
			page.escapes = append(page.escapes, node.Data)
		}
	}
	return page
}

func element(root *html.Node, name, value string) *html.Node {
	if root == nil {
		return nil
	}
	for node := range root.Descendants() {
		if attribute(node, name) == value {
			return node
		}
	}
	return nil
}

func attribute(node *html.Node, name string) string {
	if node == nil {
		return ""
	}
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
