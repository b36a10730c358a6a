package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"text/template"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// pageFaults lists what hostile text has done to a page. It does not rely on the content security policy,
// which would stop the script and hide that the markup got in.
const pageFaults = `[
	window.hacked && "a script ran",
	document.querySelector("[onerror], [autofocus], main img, main script, iframe, marquee") && "markup got in",
	/[\u202e\u200b\u2066]/.test(document.body.innerText) && "an invisible character is not spelt out",
	...performance.getEntriesByType("resource").map(r => r.name).concat([...document.links].map(a => a.href))
		.filter(address => !address.startsWith(location.origin + "/")).map(address => "it names " + address),
	...[...document.querySelectorAll("main *:not(input, select, textarea, option, svg *)")]
		.filter(e => !(e.matches(".figures") && innerWidth < 600)) // a table of figures scrolls on a phone
		.filter(e => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1).map(e => e.tagName + "." + e.className + " overflows"),
].filter(Boolean)`

func TestHostileTextStaysTextOnEveryPageInABrowser(t *testing.T) {
	b := openBrowser(t)
	var requests atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(elsewhere.Close)
	markup := `"'></title></textarea></pre><img src=` + elsewhere.URL + ` onerror=hacked=1><script>hacked=1</script>`
	hostile := "\u202eevil\u200b\u2066 <!channel> " + markup + " @everyone שלום " + strings.Repeat("W", 150)
	origin, api := serveHostile(t, markup, hostile)

	propose := func(to string) string {
		args, _ := json.Marshal(map[string]string{"to": to, hostile: hostile + "\n" + hostile})
		p, err := api.Propose(t.Context(), client.Request{
			Action: "note.send", Args: args, Why: hostile, Doubts: []string{hostile}, Evidence: []client.Evidence{{Title: hostile, URL: elsewhere.URL}},
		}, client.Options{})
		if err != nil || p.State != client.Pending {
			t.Fatalf("got %+v, %v", p, err)
		}
		return p.ID
	}
	check := func(name string) {
		t.Helper()
		for _, size := range []viewport{narrow, desktop} {
			b.do(display(size, light))
			if faults := run(b, chromedp.Evaluate[[]string](pageFaults)); len(faults) > 0 {
				t.Errorf("%s, %d pixels wide: %q", name, size.width, faults)
			}
		}
		b.screenshotAs("hostile-"+name, narrow, dark)
	}
	visit := func(path string) { b.do(chromedp.Navigate(origin + path)) }
	fill := func(field string) {
		run(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).value = %+q", field, hostile)))
	}
	rejected, overridden := propose(hostile), propose(hostile+"2")
	propose(hostile + "3")

	visit("/history")
	check("signed-out")
	visit("/as/reviewer")
	visit("/policy")
	check("policy-parts")
	visit("/proposals/" + rejected)
	b.follow("Reject")
	b.do(chromedp.Click(chromedp.CSS(".option")))
	fill("textarea")
	check("form")
	b.follow("Reject")
	b.sees("Rejected by")
	check("card")

	visit("/as/commander")
	b.command("override " + overridden + " INC-1 outage")
	check("commands")
	b.follow("Override")

	visit("/as/auditor")
	for name, path := range map[string]string{
		"queue": "/", "history": "/history", "timeline": "/proposals/" + rejected + "/timeline", "reviews": "/reviews", "limits": "/limits", "policy": "/policy",
	} {
		visit(path)
		b.sees("<!channel>")
		check(name)
	}
	for _, by := range measure.Dimensions {
		visit("/measures?by=" + string(by))
		b.sees("Proposals decided each day", "<!channel>")
		check("measures-by-" + string(by))
	}
	visit("/measures?" + url.Values{"by": {hostile}, "days": {hostile}}.Encode())
	check("measures-query")
	visit("/history?" + url.Values{"q": {hostile}, "action": {hostile}, "agent": {hostile}, "group": {hostile}, "before": {"9"}}.Encode())
	check("search")

	// By keyboard alone: past the header, into the search, and off.
	visit("/history")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter + kb.Tab + "no such resource" + kb.Enter))
	b.sees("Nothing that you may see matches")

	if n := requests.Load(); n > 0 {
		t.Errorf("%d requests left the console", n)
	}
}

var narrow = viewport{320, 640}

// serveHostile runs a server whose policy holds the text too. Visiting /as/NAME signs in.
func serveHostile(t *testing.T, markup, hostile string) (string, *client.Client) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(target.Close)

	site, folder := newSite(listener.Addr()), t.TempDir()
	var rules strings.Builder
	must(template.Must(template.ParseFiles("testdata/hostile.yaml.tmpl")).Execute(&rules,
		map[string]string{"Markup": markup, "Quoted": strconv.QuoteToASCII(hostile), "Word": strings.Repeat("W", 100)}))
	must(os.WriteFile(filepath.Join(folder, "policy.yaml"), []byte(rules.String()), 0o600))
	path := filepath.Join(folder, "countersign.yaml")
	must(os.WriteFile(path, fmt.Appendf(nil, "agents: {bot: {token: %s}}\nexecutors: {target: {url: %q, secret: %s}}", site.AgentToken, target.URL, site.TargetSecret), 0o600))
	loaded, err := settings.Load(path)
	must(err)
	gate, err := server.New(t.Context(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)})
	must(err)
	gate.Mux.HandleFunc("/as/{who}", func(w http.ResponseWriter, r *http.Request) {
		if err := gate.Console.SignIn(r.Context(), w, policy.Principal(r.PathValue("who"))); err != nil {
			t.Error(err)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- gate.Serve(ctx, listener) }()
	t.Cleanup(func() { stop(); must(<-stopped) })
	api, err := client.New(client.Config{URL: site.URL, Token: site.AgentToken})
	must(err)
	return site.URL, api
}
