package console_test

import (
	"context"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/securecookie"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

const (
	emailID   policy.ID = "7k2m9x4qtd"
	otherID   policy.ID = "c8w3n5r1hv"
	emailPath           = "/proposals/" + string(emailID)

	ownersTicket = "T1CKET"
)

var (
	owner = policy.Account{Platform: policy.Console, ID: "priya"}
	noon  = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)
)

func token(verb card.Verb, id policy.ID) card.Token {
	return card.Request{Verb: verb, Proposal: id, Digest: policy.DigestOf([]byte(id))}.Token()
}

func styled(style card.Style, text string) card.Text { return card.Text{{Style: style, Text: text}} }

func emailCard() card.Card {
	return card.Card{
		Key: string(emailID), Title: "Send an e-mail to dana@example.com",
		Tone: card.Waiting, Status: "Needs approval", Tags: []string{"communicate", "cannot be undone"},
		Sections: []card.Section{
			{Heading: "Arguments", Rows: []card.Row{
				{Label: "to", Text: styled(card.Literal, "dana@example.com")},
				{Label: "body", Block: "\nHello Dana"},
			}},
			{Heading: "Review", Rows: []card.Row{
				{Label: "Expires", Text: card.Text{{Style: card.Moment, Text: "at noon", Time: noon}}},
			}},
			{Heading: "The agent says", Unverified: true, Rows: []card.Row{{Text: styled(card.Plain, "Dana asked.")}}},
		},
		Buttons: []card.Button{
			{Label: "Approve and send", Emphasis: card.Primary, Token: token(card.Approve, emailID)},
			{Label: "Reject", Emphasis: card.Danger, Token: token(card.Reject, emailID)},
		},
		Footer: styled(card.Muted, "small print"),
	}
}

func rejectForm() *card.Form {
	return &card.Form{
		Token: token(card.Reject, emailID), Title: "Reject", Submit: "Send rejection",
		Intro: styled(card.Strong, "Send an e-mail to dana@example.com"),
		Fields: []card.Field{
			{Name: card.ReasonField, Label: "Reason", Choices: []card.Choice{
				{Value: "wrong_target", Label: "Wrong recipient"},
				{Value: "other", Label: "Something else"},
			}},
			{Name: card.CommentField, Label: "Comment", Optional: true, MaxLength: 500},
		},
	}
}

// fakeGate holds one card that only owner may see, and gives every click and command the same answer.
type fakeGate struct {
	console.Gate // the pages that it leaves out are tested against the real gate

	card    card.Card
	notices []card.Card
	next    string
	answer  bot.Answer
	outage  error

	cursor   string
	clicks   []bot.Click
	commands []bot.Command
	redeemed bool
	sessions []policy.Digest
}

func (g *fakeGate) Inbox(_ context.Context, viewer policy.Account, query bot.InboxQuery) (bot.Inbox, error) {
	g.cursor = query.Cursor
	inbox := bot.Inbox{Viewer: "Name of " + viewer.ID, Pauses: g.notices}
	if viewer == owner {
		inbox.Decide = bot.InboxList{Entries: []card.InboxEntry{{Card: g.card}}, Next: g.next}
		inbox.Recent = []card.Card{{Key: string(otherID), Title: "Refund an order", Tone: card.Success, Status: "Done"}}
	}
	return inbox, g.outage
}

func (g *fakeGate) Show(_ context.Context, viewer policy.Account, id policy.ID) (card.Card, error) {
	if viewer != owner || id != emailID {
		return card.Card{}, bot.ErrNotFound
	}
	return g.card, g.outage
}

func (g *fakeGate) Click(_ context.Context, c bot.Click) bot.Answer {
	g.clicks = append(g.clicks, c)
	return g.answer
}

func (g *fakeGate) Command(_ context.Context, c bot.Command) bot.Answer {
	g.commands = append(g.commands, c)
	return g.answer
}

func (g *fakeGate) RedeemTicket(_ context.Context, ticket string) (policy.Principal, error) {
	switch {
	case g.outage != nil:
		return "", g.outage
	case ticket != ownersTicket || g.redeemed:
		return "", bot.ErrBadTicket
	}
	g.redeemed = true
	return policy.Principal(owner.ID), nil
}

func (g *fakeGate) PasskeysInUse(context.Context) (bool, error) { return false, nil }

func (g *fakeGate) StartSession(_ context.Context, s bot.Session) error {
	g.sessions = append(g.sessions, s.ID)
	return nil
}

func (g *fakeGate) EndSession(_ context.Context, s bot.Session) error {
	g.sessions = slices.DeleteFunc(g.sessions, func(id policy.Digest) bool { return id == s.ID })
	return nil
}

func (g *fakeGate) HasSession(_ context.Context, s bot.Session) (bool, error) {
	return slices.Contains(g.sessions, s.ID), nil
}

// browser visits a console of its own. It keeps cookies, and leaves redirects for the test to see.
type browser struct {
	t       *testing.T
	gate    *fakeGate
	clock   *clockwork.FakeClock
	console *console.Console
	log     strings.Builder
	origin  *url.URL
	client  *http.Client
	header  http.Header // sent with every request
}

func newBrowser(t *testing.T, cfg console.Config) *browser {
	t.Helper()
	b := &browser{t: t, gate: &fakeGate{card: emailCard()}, clock: clockwork.NewFakeClockAt(noon), header: http.Header{}}
	cfg.Gate, cfg.Clock, cfg.Log = b.gate, b.clock, slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), &b.log), nil))
	if cfg.SessionKey == nil {
		cfg.SessionKey = securecookie.GenerateRandomKey(32)
	}
	b.console = console.New(cfg)

	server := httptest.NewTLSServer(b.console)
	t.Cleanup(server.Close)
	b.origin = &url.URL{Scheme: "https", Host: server.Listener.Addr().String()}
	b.client = server.Client()
	b.client.Jar, _ = cookiejar.New(nil) // never fails
	b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return b
}

func ownersBrowser(t *testing.T) *browser {
	t.Helper()
	b := newBrowser(t, console.Config{})
	b.signIn("priya")
	return b
}

func (b *browser) signIn(who policy.Principal) *http.Cookie {
	b.t.Helper()
	w := httptest.NewRecorder()
	if err := b.console.SignIn(b.t.Context(), w, who); err != nil {
		b.t.Fatal(err)
	}
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil {
		b.t.Fatal(err)
	}
	b.keep(cookie)
	return cookie
}

func (b *browser) keep(cookie *http.Cookie) {
	b.client.Jar.SetCookies(b.origin, []*http.Cookie{cookie})
}

func (b *browser) get(path string) page {
	b.t.Helper()
	return b.send(http.MethodGet, path, "")
}

func (b *browser) post(form url.Values) page {
	b.t.Helper()
	return b.send(http.MethodPost, emailPath, form.Encode())
}

// submit posts a form to path, with the CSRF token of the page at from.
func (b *browser) submit(from, path string, form url.Values) page {
	b.t.Helper()
	form.Set("csrf", b.get(from).hiddenInputs().Get("csrf"))
	return b.send(http.MethodPost, path, form.Encode())
}

// button returns what a press of one of the card's buttons posts.
func (b *browser) button(verb card.Verb) url.Values {
	b.t.Helper()
	form := b.get(emailPath).hiddenInputs()
	form.Set("token", string(token(verb, emailID)))
	return form
}

func (b *browser) send(method, path, body string) page {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.origin.String()+path, strings.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return page{b.t, response.StatusCode, response.Header, string(content)}
}

type page struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// follow fetches the page that a post redirects to.
func (b *browser) follow(p page) page {
	b.t.Helper()
	return b.get(p.is(http.StatusSeeOther).header.Get("Location"))
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("status is %d, want %d:\n%s", p.status, status, p.body)
	}
	return p
}

func (p page) redirectsTo(location string) {
	p.t.Helper()
	if got := p.is(http.StatusSeeOther).header.Get("Location"); got != location {
		p.t.Errorf("redirects to %q, want %q", got, location)
	}
}

func (p page) has(fragments ...string) page {
	p.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(p.body, fragment) {
			p.t.Errorf("page lacks %q:\n%s", fragment, p.body)
		}
	}
	return p
}

func (p page) lacks(fragments ...string) page {
	p.t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(p.body, fragment) {
			p.t.Errorf("page has %q:\n%s", fragment, p.body)
		}
	}
	return p
}

var hiddenInput = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)">`)

func (p page) hiddenInputs() url.Values {
	form := url.Values{}
	for _, input := range hiddenInput.FindAllStringSubmatch(p.body, -1) {
		form.Set(input[1], html.UnescapeString(input[2]))
	}
	return form
}
