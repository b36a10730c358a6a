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
	"strings"
	"sync"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

func TestAProposalsPageInABrowser(t *testing.T) {
	tab := openBrowser(t)
	tab.hurry()
	office := openOffice(t)
	screens := []struct {
		name   string
		size   viewport
		scheme colourScheme
	}{{"phone", phone, dark}, {"desktop", desktop, light}}
	stories := []struct {
		name string
		tell func(*reviewer)
	}{
		{"a long letter is edited in one form", editsALongLetter},
		{"the timeline has the exchange with the target", readsTheExchange},
		{"a reload repeats no command", reloadsACommand},
		{"nothing moves under the pointer", hoversOverApprove},
		{"typed text is kept", losesARace},
		{"a second click is no failure", clicksTwice},
		{"a changed fact leads to the successor", approvesStaleFacts},
		{"a hold and unread facts are told", waitsForARelease},
		{"another tab signs in", becomesSomeoneElse},
	}
	for _, screen := range screens {
		for _, story := range stories {
			t.Run(screen.name+"/"+story.name, func(t *testing.T) {
				r := &reviewer{&browser{t, tab.tab}, office, screen.name, screen.size, screen.scheme}
				r.do(display(r.size, r.scheme))
				r.do(chromedp.Navigate(office.origin + "/as/ann"))
				story.tell(r)
			})
		}
	}

	r := &reviewer{tab, office, "desktop", desktop, light}
	r.open(r.letter("Hello"))
	office.stop()
	r.waitFor("#stale", "Countersign is not answering")
	for _, screen := range screens {
		r.screenshotAs("page-server-gone-"+screen.name, screen.size, screen.scheme)
	}
}

func editsALongLetter(r *reviewer) {
	filler := strings.Repeat("We are sorry for the wait. ", 220)
	body := "Hello,\r\n\r\n" + filler + "It comes on Monday. " + filler + "\r\nThe shop"
	old := r.letter(body)
	r.open(old)
	r.holds(`document.querySelector("#buttons").getBoundingClientRect().bottom <= innerHeight`)
	r.holds(`!document.querySelector("main").innerText.includes("has no channel")`)
	r.holds(`document.querySelectorAll("#buttons [value^=edit]").length == 1`)
	r.look("long-card")

	r.follow("Edit")
	r.holds(`document.querySelectorAll("#decision .field").length == 5`)
	r.holds(`document.querySelectorAll("input[inputmode=email], input[inputmode=decimal], [type=radio]").length == 4`)
	r.evaluate(`const box = document.querySelector("#field-arg_2"); box.value = box.value.replace("Monday", "Friday")`)
	r.look("edit-form")
	r.follow("Propose the change")

	r.sees("Your edit is proposal", "changed by Ann")
	r.holds(`[...document.querySelectorAll(".diff mark")].map(m => m.textContent).join() == "Monday,Friday"`)
	r.holds(`document.querySelector(".box").matches(".diff") && document.querySelector(".diff").offsetHeight < 400`)
	r.look("edited")
	var sent struct{ Body string }
	r.must(json.Unmarshal(r.get(r.get(old).SupersededBy).Args, &sent))
	if sent.Body != strings.Replace(body, "Monday", "Friday", 1) {
		r.t.Errorf("the edit changed more than one word: %.40q", sent.Body)
	}
	r.follow(old)
	r.sees("Superseded")
	r.look("superseded")
}

func readsTheExchange(r *reviewer) {
	r.open(r.letter("Hello"))
	r.follow("Approve")
	r.sees("HTTP 402")
	r.follow("Timeline")
	r.sees("POST /letters", "Content-Type: application/json", "The postage account is empty")
	r.look("timeline-refused")

	r.open(r.propose("stock.set", map[string]any{"item": r.unique(), "count": 7, "pin": officePIN}))
	r.follow("Approve")
	r.sees("Executed and verified")
	r.follow("Timeline")
	r.sees("PUT /stock/", "What the check read", "body.count", "Set with [secret] by")
	r.holds(fmt.Sprintf(`!new RegExp("%s|%s|warehouse").test(document.body.innerText)`, officePIN, r.shopToken))
	r.look("timeline-verified")
}

func reloadsACommand(r *reviewer) {
	r.follow("Commands")
	r.follow("pause")
	r.sees("Pause everything?")
	r.look("confirm-pause")
	r.letter("Nothing is paused yet, or this would be denied")
	r.follow("Pause everything")
	r.sees("You have paused everything")

	r.command("resume")
	r.follow("End the pause")
	r.sees("Nothing is paused now")
	r.bobTypes("pause")
	r.reload()
	r.bobTypes("resume").shows("You have ended the pause")
}

func hoversOverApprove(r *reviewer) {
	id := r.stock(r.unique())
	r.open(id)
	const approve = `document.querySelector("#buttons .primary")`
	const place = approve + `.getBoundingClientRect()`
	at := run(r.browser, chromedp.Evaluate[[]float64](`[`+place+`.x + 9, `+place+`.y + 9]`))
	r.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	r.bob().get("/proposals/" + id).press("Approve")
	r.waitFor("#stale", "Executed and verified")
	r.holds(fmt.Sprintf(`document.elementFromPoint(%f, %f) == %s && %[3]s.disabled`, at[0], at[1], approve))
	r.look("held-still")

	r.do(chromedp.MouseEvent("mouseMoved", 1, 1))
	r.sees("Approved by Bob")
	r.follow("Undo")
	r.sees("Undo this?")
	r.look("confirm-undo")
	r.bob().get("/proposals/" + id).lacks("Its undo")
	r.follow("Propose the undo")
	r.sees("The undo is proposal", "an undo")
	r.follow(id)
	r.sees("Its undo")
}

func losesARace(r *reviewer) {
	id := r.letter("Hello")
	r.open(id)
	r.follow("Edit")
	r.do(chromedp.SendKeys(chromedp.CSS("#field-arg_2"), "My careful words"))
	form := r.bob().get("/proposals/" + id).press("Edit")
	form.send(http.MethodPost, form.path, url.Values{
		"csrf": {form.input("csrf")}, "token": {form.input("token")}, "submitted": {"yes"}, "field.arg_1": {"Bob was first"},
	})
	r.follow("Propose the change")
	r.sees("Bob edited subject")
	r.waitFor("#typed", "My careful words")
	r.look("lost-race")

	r.follow("Open the proposal that replaces it", "Reject")
	r.do(chromedp.Click(chromedp.CSS(".option")))
	r.do(chromedp.SendKeys(chromedp.CSS("textarea"), "My careful reason"))
	r.sendElsewhere("POST", "/sign-out", `new URLSearchParams(new FormData(document.querySelector("#sign-out")))`)
	r.follow("Reject")
	r.sees("You are not signed in")
	r.waitFor("#typed", "My careful reason")
	r.look("signed-out")
}

func clicksTwice(r *reviewer) {
	id := r.letter("Hello")
	r.open(id)
	// Without the script, both clicks of a double click are posted, and the page shows the answer to the second.
	r.evaluate(`document.querySelector("#live").replaceWith(document.querySelector("#live").cloneNode(true))`) // stills it
	r.colleague("ann").get("/proposals/" + id).press("Approve")
	r.follow("Approve")
	r.waitFor(".notice.recorded", "Your decision is already recorded")
	r.look("second-click")

	r.open(r.letter("Hello"))
	r.holds(`!document.querySelector("#buttons .primary")
		.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, detail: 2}))`)
	r.holds(`[0, 1].map(() => document.querySelector("#buttons")
		.dispatchEvent(new SubmitEvent("submit", {bubbles: true, cancelable: true}))).join() == "true,false"`)
}

func approvesStaleFacts(r *reviewer) {
	item := r.unique()
	id := r.stock(item)
	r.open(id)
	r.counts.Store(item, 3)
	r.follow("Approve")
	r.sees("Changed since the last card", "0 → 3", "Needs approval")
	r.holds(fmt.Sprintf(`location.pathname == "/proposals/%s"`, r.get(id).SupersededBy))
	r.look("fact-changed")
}

func waitsForARelease(r *reviewer) {
	r.open(r.stock(r.unique()))
	r.bobTypes("pause stock.set")
	r.follow("Approve")
	r.sees("Held by a pause")
	r.bobTypes("resume stock.set")
	r.sees("Executed and verified")
	r.follow("Timeline")
	r.sees("Bob paused stock.set", "The pause held it back", "so it was released")
	r.look("timeline-held")

	item := r.unique()
	r.open(r.stock(item))
	r.counts.Store(item, unreadable)
	r.follow("Approve")
	r.sees("Approved, but its facts cannot be read")
	r.look("facts-unread")
}

func becomesSomeoneElse(r *reviewer) {
	id := r.letter("Hello")
	r.open(id)
	r.sendElsewhere("GET", "/as/bob", "null")
	r.waitFor("#stale", "signed in as bob")
	r.look("other-person")
	r.follow("Approve")
	r.sees("That form is not from this session")
	r.waitFor(".who", "bob")
	if state := r.get(id).State; state != client.Pending {
		r.t.Errorf("it is %s", state)
	}
}

// reviewer is Ann at one screen.
type reviewer struct {
	*browser
	*office
	screen string
	size   viewport
	scheme colourScheme
}

func (r *reviewer) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *reviewer) unique() string {
	r.serial++
	return fmt.Sprint("n", r.serial)
}

func (r *reviewer) propose(action string, args map[string]any) string {
	r.t.Helper()
	encoded, err := json.Marshal(args)
	r.must(err)
	p, err := r.api.Propose(r.t.Context(), client.Request{Action: action, Args: encoded}, client.Options{})
	r.must(err)
	if p.State != client.Pending {
		r.t.Fatalf("it is %s: %s", p.State, p.Message)
	}
	return p.ID
}

func (r *reviewer) letter(body string) string {
	r.t.Helper()
	return r.propose("letter.send", map[string]any{
		"to": r.unique() + "@example.com", "subject": "Your order", "body": body, "copies": 1, "post": "first",
	})
}

func (r *reviewer) stock(item string) string {
	r.t.Helper()
	return r.propose("stock.set", map[string]any{"item": item, "count": 7})
}

func (r *reviewer) get(id string) client.Proposal {
	r.t.Helper()
	p, err := r.api.Get(r.t.Context(), id)
	r.must(err)
	return p
}

func (r *reviewer) colleague(who string) *visitor {
	v := newVisitor(r.t, &running{origin: r.origin})
	v.get("/as/" + who)
	return v
}

func (r *reviewer) bob() *visitor { return r.colleague("bob") }

func (r *reviewer) bobTypes(line string) page {
	p := r.bob().get("/commands")
	return p.send(http.MethodPost, p.path, url.Values{"csrf": {p.input("csrf")}, "line": {line}, "confirmed": {"yes"}})
}

func (r *reviewer) open(id string) {
	r.t.Helper()
	r.do(chromedp.Navigate(r.origin + "/proposals/" + id))
}

func (r *reviewer) reload() {
	r.t.Helper()
	r.do(chromedp.Reload())
}

// sendElsewhere makes a request with this browser's cookies, as another tab would.
func (r *reviewer) sendElsewhere(method, path, body string) {
	r.t.Helper()
	r.evaluate(fmt.Sprintf(`const r = new XMLHttpRequest(); r.open(%q, %q, false); r.send(%s)`, method, path, body))
}

func (r *reviewer) evaluate(statements string) {
	r.t.Helper()
	run(r.browser, chromedp.Evaluate[bool]("{"+statements+"}; true"))
}

func (r *reviewer) holds(condition string) {
	r.t.Helper()
	if !run(r.browser, chromedp.Evaluate[bool](condition)) {
		r.t.Errorf("it is not so that %s", condition)
	}
}

// waitFor waits until the element with that id or class has the text.
func (r *reviewer) waitFor(selector, text string) {
	r.t.Helper()
	element := fmt.Sprintf("*[@id=%q]", selector[1:])
	if selector[0] == '.' {
		element = fmt.Sprintf("*[@class=%q]", strings.ReplaceAll(selector[1:], ".", " "))
	}
	r.do(chromedp.WaitVisible(containing(element, text)))
}

// look checks that the page fits the screen, and saves what is on it if COUNTERSIGN_SCREENSHOTS names a folder.
func (r *reviewer) look(name string) {
	r.t.Helper()
	r.holds("document.documentElement.scrollWidth <= innerWidth")
	if folder := os.Getenv("COUNTERSIGN_SCREENSHOTS"); folder != "" {
		r.must(os.MkdirAll(folder, 0o750))
		picture := run(r.browser, chromedp.CaptureScreenshot())
		r.must(os.WriteFile(filepath.Join(folder, "page-"+name+"-"+r.screen+".png"), picture, 0o600))
	}
}

// hurry makes pages refresh twenty times as often.
func (b *browser) hurry() {
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
			Source: `{ const later = setTimeout; window.setTimeout = (run, ms) => later(run, ms / 20); }`,
		})
		return err
	}))
}

const (
	officePIN = "pin-48151623"
	// unreadable is the count of an item whose stock the target cannot tell.
	unreadable = -1
)

// office is a server with the policy in testdata/pages.yaml, and its target. Visiting /as/NAME signs in.
type office struct {
	origin    string
	shopToken string
	api       *client.Client
	stop      func()
	counts    sync.Map // by item
	serial    int
}

func openOffice(t *testing.T) *office {
	t.Helper()
	must := (&reviewer{browser: &browser{t: t}}).must
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	site := newSite(listener.Addr())
	o := &office{origin: site.URL, shopToken: site.ShopToken}
	target := httptest.NewServer(o.target())
	t.Cleanup(target.Close)

	folder := t.TempDir()
	rules, err := os.ReadFile("testdata/pages.yaml")
	must(err)
	must(os.WriteFile(filepath.Join(folder, "policy.yaml"), rules, 0o600))
	path := filepath.Join(folder, "countersign.yaml")
	must(os.WriteFile(path, fmt.Appendf(nil,
		"agents: {bot: {token: %s}}\nexecutors: {shop: {url: %q, headers: {Authorization: Bearer %s}}}",
		site.AgentToken, target.URL, site.ShopToken), 0o600))
	loaded, err := settings.Load(path)
	must(err)
	gate, err := server.New(t.Context(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)})
	must(err)
	gate.Mux.HandleFunc("/as/{who}", func(w http.ResponseWriter, r *http.Request) {
		gate.Console.Admit(w, r, policy.Principal(r.PathValue("who")), "/commands")
	})

	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- gate.Serve(ctx, listener) }()
	o.stop = sync.OnceFunc(func() {
		cancel()
		must(<-stopped)
	})
	t.Cleanup(o.stop)
	o.api, err = client.New(client.Config{URL: site.URL, Token: site.AgentToken})
	must(err)
	return o
}

func (o *office) target() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /letters", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusPaymentRequired)
		fmt.Fprint(w, `{"error": "The postage account is empty"}`)
	})
	mux.HandleFunc("/stock/{item}", func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Count int }
		if json.NewDecoder(r.Body).Decode(&asked) == nil {
			o.counts.Store(r.PathValue("item"), asked.Count)
			return
		}
		count, _ := o.counts.LoadOrStore(r.PathValue("item"), 0)
		if count == unreadable {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		note := "Set with " + officePIN + " by " + r.Header.Get("Authorization")
		reply(w, map[string]any{"count": count, "note": note, "kept_in": "the warehouse"})
	})
	return mux
}
