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
		tell func(*desk)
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
				d := &desk{&browser{t, tab.tab}, office, screen.name, screen.size, screen.scheme}
				d.do(display(d.size, d.scheme))
				d.do(chromedp.Navigate(office.origin + "/as/ann"))
				story.tell(d)
			})
		}
	}

	d := &desk{tab, office, "desktop", desktop, light}
	d.open(d.letter("Hello"))
	office.stop()
	d.waitFor("#stale", "Countersign is not answering")
	for _, screen := range screens {
		d.screenshotAs("page-server-gone-"+screen.name, screen.size, screen.scheme)
	}
}

func editsALongLetter(d *desk) {
	filler := strings.Repeat("We are sorry for the wait. ", 220)
	body := "Hello,\r\n\r\n" + filler + "It comes on Monday. " + filler + "\r\nThe shop"
	old := d.letter(body)
	d.open(old)
	d.holds(`document.querySelector("#buttons").getBoundingClientRect().bottom <= innerHeight`)
	d.holds(`!document.querySelector("main").innerText.includes("has no channel")`)
	d.holds(`document.querySelectorAll("#buttons [value^=edit]").length == 1`)
	d.look("long-card")

	d.follow("Edit")
	d.holds(`document.querySelectorAll("#decision .field").length == 5`)
	d.holds(`document.querySelectorAll("input[inputmode=email], input[inputmode=decimal], [type=radio]").length == 4`)
	d.evaluate(`const box = document.querySelector("#field-arg_2"); box.value = box.value.replace("Monday", "Friday")`)
	d.look("edit-form")
	d.follow("Propose the change")

	d.sees("Your edit is proposal", "changed by Ann")
	d.holds(`[...document.querySelectorAll(".diff mark")].map(m => m.textContent).join() == "Monday,Friday"`)
	d.holds(`document.querySelector(".diff").getBoundingClientRect().bottom < innerHeight`)
	d.look("edited")
	var sent struct{ Body string }
	d.must(json.Unmarshal(d.get(d.get(old).SupersededBy).Args, &sent))
	if sent.Body != strings.Replace(body, "Monday", "Friday", 1) {
		d.t.Errorf("the edit changed more than one word: %.40q", sent.Body)
	}
	d.follow(old)
	d.sees("Superseded")
	d.look("superseded")
}

func readsTheExchange(d *desk) {
	d.open(d.letter("Hello"))
	d.follow("Approve")
	d.sees("HTTP 402")
	d.follow("Timeline")
	d.sees("POST /letters", "Content-Type: application/json", "The postage account is empty")
	d.look("timeline-refused")

	d.open(d.propose("stock.set", map[string]any{"item": d.unique(), "count": 7, "pin": officePIN}))
	d.follow("Approve")
	d.sees("Executed and verified")
	d.follow("Timeline")
	d.sees("PUT /stock/", "What the check read", "body.count", "Set with [secret] by")
	d.holds(fmt.Sprintf(`!new RegExp("%s|%s|warehouse").test(document.body.innerText)`, officePIN, d.shopToken))
	d.look("timeline-verified")
}

func reloadsACommand(d *desk) {
	d.follow("Commands")
	d.follow("pause")
	d.sees("Pause everything?")
	d.look("confirm-pause")
	d.letter("Nothing is paused yet, or this would be denied")
	d.follow("Pause everything")
	d.sees("You have paused everything")

	d.command("resume")
	d.follow("End the pause")
	d.sees("Nothing is paused now")
	d.bobTypes("pause")
	d.reload()
	d.bobTypes("resume").shows("You have ended the pause")
}

func hoversOverApprove(d *desk) {
	id := d.stock(d.unique())
	d.open(id)
	const approve = `document.querySelector("#buttons .primary")`
	const place = approve + `.getBoundingClientRect()`
	at := run(d.browser, chromedp.Evaluate[[]float64](`[`+place+`.x + 9, `+place+`.y + 9]`))
	d.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	d.bob().get("/proposals/" + id).press("Approve")
	d.waitFor("#stale", "Executed and verified")
	d.holds(fmt.Sprintf(`document.elementFromPoint(%f, %f) == %s && %[3]s.disabled`, at[0], at[1], approve))
	d.look("held-still")

	d.do(chromedp.MouseEvent("mouseMoved", 1, 1))
	d.sees("Approved by Bob")
	d.follow("Undo")
	d.sees("Undo this?")
	d.look("confirm-undo")
	d.bob().get("/proposals/" + id).lacks("Its undo")
	d.follow("Propose the undo")
	d.sees("The undo is proposal", "an undo")
	d.follow(id)
	d.sees("Its undo")
}

func losesARace(d *desk) {
	id := d.letter("Hello")
	d.open(id)
	d.follow("Edit")
	d.do(chromedp.SendKeys(chromedp.CSS("#field-arg_2"), "My careful words"))
	form := d.bob().get("/proposals/" + id).press("Edit")
	form.send(http.MethodPost, form.path, url.Values{
		"csrf": {form.input("csrf")}, "token": {form.input("token")}, "submitted": {"yes"}, "field.arg_1": {"Bob was first"},
	})
	d.follow("Propose the change")
	d.sees("Bob edited subject")
	d.waitFor("#typed", "My careful words")
	d.look("lost-race")

	d.follow("Open the proposal that replaces it", "Reject")
	d.do(chromedp.Click(chromedp.CSS(".option")))
	d.do(chromedp.SendKeys(chromedp.CSS("textarea"), "My careful reason"))
	d.sendElsewhere("POST", "/sign-out", `new URLSearchParams(new FormData(document.querySelector("#sign-out")))`)
	d.follow("Reject")
	d.sees("You are not signed in")
	d.waitFor("#typed", "My careful reason")
	d.look("signed-out")
}

func clicksTwice(d *desk) {
	id := d.letter("Hello")
	d.open(id)
	// Without the script, both clicks of a double click are posted, and the page shows the answer to the second.
	d.evaluate(`document.querySelector("#live").replaceWith(document.querySelector("#live").cloneNode(true))`) // stills it
	d.colleague("ann").get("/proposals/" + id).press("Approve")
	d.follow("Approve")
	d.waitFor(".notice.recorded", "Your decision is already recorded")
	d.look("second-click")

	d.open(d.letter("Hello"))
	d.holds(`!document.querySelector("#buttons .primary")
		.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, detail: 2}))`)
	d.holds(`[0, 1].map(() => document.querySelector("#buttons")
		.dispatchEvent(new SubmitEvent("submit", {bubbles: true, cancelable: true}))).join() == "true,false"`)
}

func approvesStaleFacts(d *desk) {
	item := d.unique()
	id := d.stock(item)
	d.open(id)
	d.counts.Store(item, 3)
	d.follow("Approve")
	d.sees("Changed since the last card", "0 → 3", "Needs approval")
	d.holds(fmt.Sprintf(`location.pathname == "/proposals/%s"`, d.get(id).SupersededBy))
	d.look("fact-changed")
}

func waitsForARelease(d *desk) {
	d.open(d.stock(d.unique()))
	d.bobTypes("pause stock.set")
	d.follow("Approve")
	d.sees("Held by a pause")
	d.bobTypes("resume stock.set")
	d.sees("Executed and verified")
	d.follow("Timeline")
	d.sees("Bob paused stock.set", "The pause held it back", "so it was released")
	d.look("timeline-held")

	item := d.unique()
	d.open(d.stock(item))
	d.counts.Store(item, unreadable)
	d.follow("Approve")
	d.sees("Approved, but its facts cannot be read")
	d.look("facts-unread")
}

func becomesSomeoneElse(d *desk) {
	id := d.letter("Hello")
	d.open(id)
	d.sendElsewhere("GET", "/as/bob", "null")
	d.waitFor("#stale", "signed in as bob")
	d.look("other-person")
	d.follow("Approve")
	d.sees("That form is not from this session")
	d.waitFor(".who", "bob")
	if state := d.get(id).State; state != client.Pending {
		d.t.Errorf("it is %s", state)
	}
}

// desk is Ann at one screen.
type desk struct {
	*browser
	*office
	screen string
	size   viewport
	scheme colourScheme
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) unique() string {
	d.serial++
	return fmt.Sprint("n", d.serial)
}

func (d *desk) propose(action string, args map[string]any) string {
	d.t.Helper()
	encoded, err := json.Marshal(args)
	d.must(err)
	p, err := d.api.Propose(d.t.Context(), client.Request{Action: action, Args: encoded}, client.Options{})
	d.must(err)
	if p.State != client.Pending {
		d.t.Fatalf("it is %s: %s", p.State, p.Message)
	}
	return p.ID
}

func (d *desk) letter(body string) string {
	d.t.Helper()
	return d.propose("letter.send", map[string]any{
		"to": d.unique() + "@example.com", "subject": "Your order", "body": body, "copies": 1, "post": "first",
	})
}

func (d *desk) stock(item string) string {
	d.t.Helper()
	return d.propose("stock.set", map[string]any{"item": item, "count": 7})
}

func (d *desk) get(id string) client.Proposal {
	d.t.Helper()
	p, err := d.api.Get(d.t.Context(), id)
	d.must(err)
	return p
}

func (d *desk) colleague(who string) *visitor {
	v := newVisitor(d.t, &running{origin: d.origin})
	v.get("/as/" + who)
	return v
}

func (d *desk) bob() *visitor { return d.colleague("bob") }

func (d *desk) bobTypes(line string) page {
	p := d.bob().get("/commands")
	return p.send(http.MethodPost, p.path, url.Values{"csrf": {p.input("csrf")}, "line": {line}, "confirmed": {"yes"}})
}

func (d *desk) open(id string) {
	d.t.Helper()
	d.do(chromedp.Navigate(d.origin + "/proposals/" + id))
}

func (d *desk) reload() {
	d.t.Helper()
	d.do(chromedp.Reload())
}

// sendElsewhere makes a request with this browser's cookies, as another tab would.
func (d *desk) sendElsewhere(method, path, body string) {
	d.t.Helper()
	d.evaluate(fmt.Sprintf(`const r = new XMLHttpRequest(); r.open(%q, %q, false); r.send(%s)`, method, path, body))
}

func (d *desk) evaluate(statements string) {
	d.t.Helper()
	run(d.browser, chromedp.Evaluate[bool]("{"+statements+"}; true"))
}

func (d *desk) holds(condition string) {
	d.t.Helper()
	if !run(d.browser, chromedp.Evaluate[bool](condition)) {
		d.t.Errorf("it is not so that %s", condition)
	}
}

// waitFor waits until the element with that id or class has the text.
func (d *desk) waitFor(selector, text string) {
	d.t.Helper()
	element := fmt.Sprintf("*[@id=%q]", selector[1:])
	if selector[0] == '.' {
		element = fmt.Sprintf("*[@class=%q]", strings.ReplaceAll(selector[1:], ".", " "))
	}
	d.do(chromedp.WaitVisible(containing(element, text)))
}

// look checks that the page fits the screen, and saves what is on it if COUNTERSIGN_SCREENSHOTS names a folder.
func (d *desk) look(name string) {
	d.t.Helper()
	d.holds("document.documentElement.scrollWidth <= innerWidth")
	if folder := os.Getenv("COUNTERSIGN_SCREENSHOTS"); folder != "" {
		d.must(os.MkdirAll(folder, 0o750))
		picture := run(d.browser, chromedp.CaptureScreenshot())
		d.must(os.WriteFile(filepath.Join(folder, "page-"+name+"-"+d.screen+".png"), picture, 0o600))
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
	must := (&desk{browser: &browser{t: t}}).must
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
