package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

func TestTheListsInABrowser(t *testing.T) {
	tab := openBrowser(t).tab
	for name, story := range map[string]func(*desk){
		"what I can decide comes first": (*desk).whatICanDecideComesFirst,
		"what needs me stays in view":   (*desk).whatNeedsMeStaysInView,
		"limits":                        (*desk).limitsNameTheBudgetsInUse,
		"history":                       (*desk).historyFindsWhatPeopleType,
		"refusals":                      (*desk).refusalsTellNothingOfWhatIsHidden,
	} {
		t.Run(name, func(t *testing.T) { story(openDesk(&browser{t: t, tab: tab})) })
	}
}

func (d *desk) whatICanDecideComesFirst() {
	var own, approved string
	for i := range 4 {
		own = d.propose("helpdesk", "payments.refund", paymentOf(fmt.Sprint("A-", i), 1900), "ann")
		approved = d.propose("helpdesk", "payments.refund", paymentOf(fmt.Sprint("B-", i), 64000), "")
		d.as("ann").get("/proposals/" + approved).press("Approve and refund")
	}
	for i := range 51 {
		d.propose("billing", "payments.refund", paymentOf(fmt.Sprint("C-", 100+i), 1250+100*i), "")
	}
	urgent := d.propose("helpdesk", "service.restart", `{"name": "checkout"}`, "")

	d.open("/as/ann")
	d.wantTitle("(52) Inbox")
	d.wantIn(".tabs", "Decide 52", "Settle 0", "Others 8")
	d.wantIn("#decide .summary", "Restart checkout", "minutes left", "expires")
	d.wantIn("#rest", "proposed on your behalf", "You have already approved this")
	d.look("inbox")
	d.follow("Next page")
	d.wantEntries("#decide", 2)
	d.follow("Others")
	d.wantEntries("#rest", 8)
	d.look("inbox-others")
	d.open("/?action=RESTART&agent=helpdesk")
	d.wantEntries("#decide", 1)
	d.look("inbox-filtered")

	d.open("/proposals/" + own)
	d.wantIn(".card", "This was proposed on your behalf")
	d.wantButtons()
	d.look("card-own")
	d.open("/proposals/" + approved)
	d.wantIn(".card", "You have already approved this")
	d.wantButtons("Reject")

	d.open("/proposals/" + urgent)
	d.follow("Approve")
	d.look("card-decided")
	d.follow("Next to decide")
	d.wantIn(".card", "on order C-100")
	d.wantButtons("Approve and refund", "Reject")

	d.open("/")
	d.wantTitle("(51) Inbox")
	d.propose("billing", "service.restart", `{"name": "search"}`, "")
	d.sees("Restart search")
	d.wantTitle("(52) Inbox")
}

func (d *desk) whatNeedsMeStaysInView() {
	unknown := d.approved("payments.credit", paymentOf("Corner Cafe", 20000), client.Indeterminate)
	d.approved("plans.change", paymentOf("Corner Cafe", 900), client.Contradictory)
	d.overridden("checkout")
	for i := range 16 {
		d.propose("helpdesk", "customers.lookup", fmt.Sprintf(`{"name": "customer %d"}`, i), "")
	}

	d.open("/as/ann")
	d.wantTitle("(2) Inbox")
	d.wantIn("#settle", "The target disagrees", "Outcome unknown", "Max Miller overrode it", "Only members of audit")
	d.wantIn("#live section", "To settle or review")
	d.look("inbox-settle")
	d.follow("It was an incident")
	d.as("bob").get("/proposals/"+unknown).press("It happened").submit("", "It is in the ledger")
	d.open("/")
	d.wantTitle("Inbox")
	d.wantEntries("#settle", 1)

	d.open("/as/sam")
	d.wantTitle("(1) Inbox")
	d.follow("Write your review")
	d.do(chromedp.SendKeys(chromedp.CSS(".closing input[type=text]"), "The restart was right"))
	d.follow("Close the review")
	d.open("/as/ann")
	d.wantEntries("#settle", 0)
}

func (d *desk) limitsNameTheBudgetsInUse() {
	for i, customer := range []string{"Acme", "Globex", "Initech"} {
		d.propose("helpdesk", "payments.credit", paymentOf(customer, 43000*(i+1)), "")
	}
	for i := range 10 {
		d.propose("billing", "payments.credit", paymentOf(fmt.Sprint("Large ", i), 190000), "")
	}
	d.run("ann", "reject-all billing not_needed")
	d.propose("helpdesk", "payments.refund", paymentOf("F-1", 129000), "")
	excess := d.propose("helpdesk", "payments.credit", paymentOf("Initech", 90000), "")

	d.open("/as/ann", "/limits")
	d.wantIn("main", "initech", "$1,290.00 of $2,000.00", "globex", "acme", "$430.00 of $2,000.00")
	d.wantIn("main", "refunds-per-day", "$1,290.00 of $20,000.00", "Other groups can draw on this limit too")
	d.look("limits-in-use")
	d.open("/proposals/" + excess)
	d.wantIn(".card", "It would exceed the limit", "adds $900.00 to the $1,290.00 already used")
}

func (d *desk) historyFindsWhatPeopleType() {
	d.approved("payments.refund", paymentOf("A-1", 4000), client.Executed)
	d.propose("helpdesk", "payments.credit", paymentOf("Acme", 900), "")
	d.propose("helpdesk", "customers.lookup", `{"name": "ÖKO-Markt"}`, "")
	d.overridden("checkout")

	d.open("/as/ann")
	for typed, found := range map[string]int{"refund": 1, "payments.*": 2, "öko": 1} {
		d.open("/history")
		d.do(chromedp.SendKeys(chromedp.CSS("[name=q]"), typed))
		d.follow("Search")
		d.wantEntries("main", found)
	}
	d.open("/history")
	d.look("history-plain")
	d.do(chromedp.Click(containing("summary", "More filters")))
	d.do(chromedp.SendKeys(chromedp.CSS("[name=person]"), "baker"))
	d.follow("Apply")
	d.wantEntries("main", 1)
	d.wantIn(".summary", "Refund $40.00")
	d.open("/history?overridden=yes")
	d.wantEntries("main", 1)
	d.wantIn(".summary", "Restart checkout")
	d.look("history-overrides")
}

func (d *desk) refusalsTellNothingOfWhatIsHidden() {
	id := d.propose("helpdesk", "payments.refund", paymentOf("A-1", 4000), "")
	d.open("/as/ann", "/proposals/"+id)
	// The page would notice by itself, so it is put beyond the script's reach.
	run(d.browser, chromedp.Evaluate[bool]("(window.fetch = () => new Promise(() => {}), true)"))
	d.as("bob").get("/proposals/" + id).press("Approve and refund")
	d.reload("{members: [ann, bob]}\n  finance: {members: [fay]}", "{members: [bob]}\n  finance: {members: [fay, ann]}")
	d.follow("Approve and refund")
	d.wantIn("main", "There is no proposal with that id that you may see")
	if text := d.textOf("main"); strings.Contains(text, "Bob") || strings.Contains(text, "no longer waiting") {
		d.t.Errorf("someone who left the group reads %q", text)
	}
	d.look("old-form")

	d.open("/as/max")
	answerTo := func(id string) string {
		d.command("override " + id + " INC-1 outage")
		return d.textOf("#answer")
	}
	if hidden, absent := answerTo(id), answerTo("0000000000"); hidden != absent || !strings.Contains(absent, "no proposal") {
		d.t.Errorf("a hidden proposal gets %q, and an absent one %q", hidden, absent)
	}

	d.open("/as/bob", "/proposals/"+id+"/timeline")
	d.wantIn("main", "Max Miller was refused: overrides do not cover it")
	d.look("timeline-refusals")
}

// desk is a browser before a server of its own, whose policy is testdata/lists.yaml. Visiting /as/NAME signs in.
type desk struct {
	*browser
	origin     string
	policyFile string
	reloads    chan os.Signal
	agents     map[string]*client.Client
}

func openDesk(b *browser) *desk {
	d := &desk{browser: b, reloads: make(chan os.Signal), agents: map[string]*client.Client{}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.must(err)
	d.origin = "http://" + listener.Addr().String()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lost" {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"changed": false}`)
	}))
	b.t.Cleanup(target.Close)

	folder := b.t.TempDir()
	d.must(os.CopyFS(folder, os.DirFS("testdata")))
	d.policyFile = filepath.Join(folder, "lists.yaml")
	text := fmt.Sprintf("policy: lists.yaml\nexecutors: {target: {url: %q, secret: %s}}\nagents:\n", target.URL, newWebhookSecret())
	for _, agent := range []string{"helpdesk", "billing"} {
		token := "token-of-" + agent + "-0123456789"
		text += fmt.Sprintf("  %s: {token: %s}\n", agent, token)
		d.agents[agent], err = client.New(client.Config{URL: d.origin, Token: token})
		d.must(err)
	}
	path := filepath.Join(folder, "countersign.yaml")
	d.must(os.WriteFile(path, []byte(text), 0o600))
	loaded, err := settings.Load(path)
	d.must(err)
	gate, err := server.New(b.t.Context(), server.Config{
		Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler), Reload: d.reloads,
	})
	d.must(err)
	gate.Mux.HandleFunc("/as/{who}", func(w http.ResponseWriter, r *http.Request) {
		gate.Console.Admit(w, r, policy.Principal(r.PathValue("who")), "/")
	})

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- gate.Serve(ctx, listener) }()
	b.t.Cleanup(func() {
		stop()
		d.must(<-stopped)
	})
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func paymentOf(order string, cents int) string {
	return fmt.Sprintf(`{"order": %q, "cents": %d}`, order, cents)
}

func (d *desk) propose(agent, action, args, onBehalfOf string) string {
	d.t.Helper()
	request := client.Request{Action: action, Args: []byte(args), OnBehalfOf: onBehalfOf}
	p, err := d.agents[agent].Propose(d.t.Context(), request, client.Options{})
	d.must(err)
	return p.ID
}

// approved has Bob approve a proposal, and waits for its end.
func (d *desk) approved(action, args string, want client.State) string {
	d.t.Helper()
	id := d.propose("helpdesk", action, args, "")
	d.as("bob").get("/proposals/" + id).press("Approve")
	d.awaitEnd(id, want)
	return id
}

func (d *desk) overridden(service string) {
	d.t.Helper()
	id := d.propose("helpdesk", "service.restart", fmt.Sprintf(`{"name": %q}`, service), "")
	offer := d.run("max", "override "+id+" INC-7 outage")
	offer.path = "/proposals/" + id
	offer.press("Override")
	d.awaitEnd(id, client.Executed)
}

func (d *desk) awaitEnd(id string, want client.State) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	p, err := d.agents["helpdesk"].Wait(ctx, client.Proposal{ID: id})
	d.must(err)
	if p.State != want {
		d.t.Fatalf("%s ended as %s, want %s", id, p.State, want)
	}
}

// as signs someone in outside the browser.
func (d *desk) as(who string) *visitor {
	v := newVisitor(d.t, &running{origin: d.origin})
	v.get("/as/" + who)
	return v
}

func (d *desk) run(who, line string) page {
	d.t.Helper()
	v := d.as(who)
	return v.send(http.MethodPost, "/commands", url.Values{"csrf": {v.get("/commands").input("csrf")}, "line": {line}, "confirmed": {"yes"}})
}

func (d *desk) reload(old, replacement string) {
	d.t.Helper()
	text, err := os.ReadFile(d.policyFile)
	d.must(err)
	d.must(os.WriteFile(d.policyFile, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
	d.reloads <- syscall.SIGHUP
	d.as("sam").awaits("/policy", "Policy 2")
}

func (d *desk) open(paths ...string) {
	d.t.Helper()
	for _, path := range paths {
		d.do(chromedp.Navigate(d.origin + path))
	}
}

// look checks the page on a phone in the light scheme, and on a desktop in the dark one.
func (d *desk) look(name string) {
	d.t.Helper()
	d.screenshotAs(name+"-phone", phone, light)
	d.screenshotAs(name+"-dark", desktop, dark)
}

func (d *desk) textOf(selector string) string {
	d.t.Helper()
	text := run(d.browser, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)))
	return strings.Join(strings.Fields(text), " ")
}

// wantIn checks that the first such element shows the parts in order, on a phone and on a desktop.
func (d *desk) wantIn(selector string, parts ...string) {
	d.t.Helper()
	for _, size := range []viewport{phone, desktop} {
		d.do(display(size, light))
		text := d.textOf(selector)
		for rest, i := text, 0; i < len(parts); i++ {
			var found bool
			if _, rest, found = strings.Cut(rest, parts[i]); !found {
				d.t.Fatalf("%s lacks %q after %q: %s", selector, parts[i], parts[:i], text)
			}
		}
	}
}

func (d *desk) wantTitle(want string) {
	d.t.Helper()
	if got := run(d.browser, chromedp.Evaluate[string]("document.title")); got != want+" · Countersign" {
		d.t.Errorf("the tab's title is %q, want %q", got, want)
	}
}

func (d *desk) wantEntries(within string, want int) {
	d.t.Helper()
	count := fmt.Sprintf("document.querySelectorAll(%q).length", within+" .summary")
	if got := run(d.browser, chromedp.Evaluate[int](count)); got != want {
		d.t.Errorf("%s has %d entries, want %d: %s", within, got, want, d.textOf(within))
	}
}

func (d *desk) wantButtons(want ...string) {
	d.t.Helper()
	const labels = `[...document.querySelectorAll("button[name=token]")].map(button => button.textContent)`
	if got := run(d.browser, chromedp.Evaluate[[]string](labels)); !slices.Equal(got, want) {
		d.t.Errorf("the buttons are %q, want %q", got, want)
	}
}
