package console_test

import (
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

func TestInboxSummarisesWhatTheViewerMaySee(t *testing.T) {
	b := ownersBrowser(t)
	b.get("/").is(http.StatusOK).
		has("Name of priya", `href="`+emailPath+`"`, "Needs approval", "cannot be undone", "small print", "Refund an order").
		lacks("Hello Dana", "Approve and send", "Next page")

	b.signIn("sam")
	b.get("/").is(http.StatusOK).has("Nothing is waiting").lacks("dana@example.com", "Recent")
}

func TestInboxIsPaged(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.next = "a&b+c"
	const next = "/?cursor=a%26b%2Bc&show=decide"
	b.get("/").has(`href="` + html.EscapeString(next) + `"`).lacks("First page")
	b.get(next).has("First page", `data-refresh-url="`+html.EscapeString(next)+`"`)
	if b.gate.cursor != b.gate.next {
		t.Errorf("the gate got cursor %q, want %q", b.gate.cursor, b.gate.next)
	}
}

func TestProposalShowsTheWholeCard(t *testing.T) {
	ownersBrowser(t).get(emailPath).is(http.StatusOK).has(
		"Send an e-mail to dana@example.com", "Needs approval", "communicate", "Arguments", "small print",
		`<code dir="ltr">dana@example.com</code>`,
		"<pre class=\"box\">\n\nHello Dana</pre>",
		`datetime="2030-03-04T12:00:00Z">at noon</time>`,
		`class="unverified"`,
		`class="button primary" name="token" value="`+string(token(card.Approve, emailID))+`">Approve and send<`,
	)
}

func TestEveryCardRefreshes(t *testing.T) {
	b := ownersBrowser(t)
	for _, tone := range []card.Tone{card.Waiting, card.Running, card.Success, card.Failure, card.Warning, card.Neutral} {
		b.gate.card.Tone = tone
		b.get(emailPath).is(http.StatusOK).has("data-refresh")
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = `"'></title></textarea></pre><img src=x onerror=alert(1)>&lt;{{.}}$0`
	var text card.Text
	for _, style := range []card.Style{card.Plain, card.Strong, card.Muted, card.Literal, card.Moment, card.Link} {
		text = append(text, card.Span{Style: style, Text: hostile, URL: "javascript:alert(1)"})
	}
	form := &card.Form{Token: hostile, Title: hostile, Submit: hostile, Intro: text, Fields: []card.Field{
		{Name: hostile, Label: hostile, Choices: []card.Choice{{Value: hostile, Label: hostile}}},
		{Name: card.CommentField, Label: hostile},
	}}
	staysText := func(p page) {
		t.Helper()
		p.has(html.EscapeString(hostile)).lacks("<img src=x", `"'>`, "javascript:")
	}

	b := newBrowser(t, console.Config{Links: []console.Link{{Label: hostile, URL: hostile}}})
	b.signIn("priya")
	b.gate.next = hostile
	b.gate.card = card.Card{
		Key: hostile, Title: hostile, Tone: hostile, Status: hostile, Tags: []string{hostile}, Footer: text,
		Sections: []card.Section{{Heading: hostile, Rows: []card.Row{{Label: hostile, Text: text, Block: hostile}}}},
		Buttons:  []card.Button{{Label: hostile, Emphasis: hostile, Token: hostile}},
	}
	staysText(b.get("/").is(http.StatusOK))
	staysText(b.get(emailPath).is(http.StatusOK))

	post := b.button(card.Reject)
	post.Set("submitted", "yes")
	post.Set("field.comment", hostile)
	b.gate.answer = bot.Answer{Kind: bot.FixForm, Text: hostile, Form: form, Errors: map[card.FieldName]string{hostile: hostile}}
	staysText(b.post(post).is(http.StatusUnprocessableEntity))
	b.gate.answer = bot.Answer{Kind: bot.Refused, Text: hostile}
	staysText(b.follow(b.post(post)).is(http.StatusForbidden))

	b.signIn(hostile)
	staysText(b.get("/").is(http.StatusOK))
}

func TestRightToLeftTextCannotReorderItsNeighbours(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.card.Title = "Pay דנה & לוי 100 USD"
	b.gate.card.Footer = card.Text{{Style: card.Plain, Text: "دانا"}, {Style: card.Plain, Text: " 100"}}
	for _, path := range []string{"/", emailPath} {
		b.get(path).has("Pay <bdi>דנה</bdi> &amp; <bdi>לוי</bdi> 100 USD", "<bdi>دانا</bdi><bdi> 100</bdi>")
	}
}

func TestAnythingElseIsNotFound(t *testing.T) {
	b := ownersBrowser(t)
	for _, path := range []string{
		"/nowhere", "/proposals/", "/proposals/no-id", "/proposals/" + string(otherID),
		"/static/", "/static/absent.css", "/static/..%2ftemplates%2fframe.html",
	} {
		b.get(path).is(http.StatusNotFound).has("Not found")
	}
	b.send(http.MethodPost, "/", "").is(http.StatusNotFound)
	b.submit("/", "/proposals/no-id", url.Values{}).is(http.StatusNotFound)
	b.send(http.MethodDelete, emailPath, "").is(http.StatusNotFound)

	b.signIn("sam")
	b.get(emailPath).is(http.StatusNotFound).lacks("dana@example.com")
}

func TestOutageKeepsItsCauseFromTheVisitor(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.outage = errors.New("dial db.internal: connection refused")
	b.get("/").is(http.StatusServiceUnavailable).lacks("db.internal")
	b.get(emailPath).is(http.StatusServiceUnavailable).lacks("db.internal")
}

func TestAssetsNeedNoSession(t *testing.T) {
	b := newBrowser(t, console.Config{})
	assets := regexp.MustCompile(`/static/[^"]+`).FindAllString(b.get("/").body, -1)
	if len(assets) == 0 {
		t.Fatal("the page names no asset")
	}
	for _, path := range assets {
		b.get(path).is(http.StatusOK)
	}
}

func TestEveryPageIsLockedDown(t *testing.T) {
	b := ownersBrowser(t)
	for _, p := range []page{b.get("/"), b.get(emailPath), b.get("/commands"), b.get(signInLink), b.get("/nowhere"), b.guestPage()} {
		p.lacks(" style=", "<style", "<script>", "//")
		csp := p.header.Get("Content-Security-Policy")
		if !strings.Contains(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") {
			t.Errorf("Content-Security-Policy is %q", csp)
		}
		if got := p.header.Get("Cache-Control"); got != "no-store" {
			t.Errorf("Cache-Control is %q, want no-store", got)
		}
	}
}

func TestPageFramesAnotherPage(t *testing.T) {
	b := newBrowser(t, console.Config{Links: []console.Link{{Label: "Target", URL: "/target"}}})
	b.guestPage().is(http.StatusOK).
		has("<h1>Q&amp;A</h1>", `<p class="panel">Inbox</p>`, `<a href="/target" aria-current="page">Target</a>`).
		lacks("Signed in")
}

func (b *browser) guestPage() page {
	w := httptest.NewRecorder()
	b.console.Page(w, httptest.NewRequest(http.MethodGet, "/target", nil), "Q&A", `<p class="panel">Inbox</p>`)
	return page{b.t, w.Code, w.Header(), w.Body.String()}
}

func TestInboxLeadsWithWholeNotices(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.notices = []card.Card{
		{Title: "Everything is paused", Sections: []card.Section{{Rows: []card.Row{{Label: "By", Text: styled(card.Plain, "<Sam>")}}}}},
		{Key: string(otherID), Title: "Review an override"},
	}
	p := b.get("/").is(http.StatusOK)
	p.body, _, _ = strings.Cut(p.body, `id="decide"`)
	p.has(`class="title">Everything is paused<`, "&lt;Sam&gt;", `<a href="/proposals/`+string(otherID)+`">Review an override</a>`)
}
