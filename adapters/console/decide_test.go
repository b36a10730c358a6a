package console_test

import (
	"crypto/rand"
	"errors"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

var (
	recorded = bot.Answer{Kind: bot.Recorded, Text: "Your decision is recorded."}
	refused  = bot.Answer{Kind: bot.Refused, Text: "You asked for this yourself."}
)

func (b *browser) wantClicks(want ...bot.Click) {
	b.t.Helper()
	if diff := cmp.Diff(want, b.gate.clicks); diff != "" {
		b.t.Errorf("clicks (-want +got):\n%s", diff)
	}
}

func TestRecordedDecisionRedirectsAndIsAnsweredOnce(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = recorded
	b.post(b.button(card.Approve)).redirectsTo(emailPath)
	b.wantClicks(bot.Click{By: owner, Token: token(card.Approve, emailID)})

	b.get("/proposals/" + string(otherID)).lacks(recorded.Text)
	b.get(emailPath).is(http.StatusOK).has("notice recorded", recorded.Text)
	b.get(emailPath).lacks(recorded.Text)
}

func TestAnswerIsNotShownToTheNextSession(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = recorded
	b.post(b.button(card.Approve)).redirectsTo(emailPath)
	b.signIn("sam")
	b.get(emailPath).lacks(recorded.Text)
}

func TestAnswerTooLongForACookieStillRedirects(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = bot.Answer{Kind: bot.Recorded, Text: incompressible()}
	b.post(b.button(card.Approve)).redirectsTo(emailPath)
	b.get(emailPath).is(http.StatusOK)
}

func TestRefusalStandsAboveTheCard(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = refused
	b.follow(b.post(b.button(card.Approve))).is(http.StatusForbidden).has("notice refused", refused.Text, "dana@example.com")
}

func TestAnswerIsShownWhenTheCardCannotBe(t *testing.T) {
	b := ownersBrowser(t)
	approve := b.button(card.Approve)
	b.gate.outage = errors.New("connection refused")

	b.gate.answer = refused
	b.follow(b.post(approve)).is(http.StatusServiceUnavailable).has(refused.Text)

	b.gate.answer = recorded
	b.post(approve).redirectsTo(emailPath)
	b.get(emailPath).is(http.StatusServiceUnavailable).has(recorded.Text)
}

func TestFormIsOpenedFixedAndSubmitted(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = bot.Answer{Kind: bot.OpenForm, Form: rejectForm()}
	form := b.post(b.button(card.Reject)).is(http.StatusOK).
		has("Send rejection", "Wrong recipient", `maxlength="500"`, "Hello Dana").
		lacks(" checked", "data-refresh", "Approve and send").
		hiddenInputs()

	b.gate.answer = bot.Answer{Kind: bot.FixForm, Form: rejectForm(), Errors: map[card.FieldName]string{card.CommentField: "Say more."}}
	form.Set("field.reason_code", "other")
	form.Set("field.comment", "Not\r\nnow")
	form = b.post(form).is(http.StatusUnprocessableEntity).
		has(`value="other" checked`, "\nNot\nnow</textarea>", `aria-describedby="error-comment"`, "Say more.").
		lacks("error-reason_code", "data-refresh").
		hiddenInputs()

	b.gate.answer = recorded
	b.post(form).redirectsTo(emailPath)

	reject := token(card.Reject, emailID)
	b.wantClicks(
		bot.Click{By: owner, Token: reject},
		bot.Click{By: owner, Token: reject, Values: map[card.FieldName]string{card.ReasonField: "other", card.CommentField: "Not\nnow"}},
		bot.Click{By: owner, Token: reject, Values: map[card.FieldName]string{}}, // an empty form is still no press
	)
}

func editForm(body string) *card.Form {
	return &card.Form{Token: token(card.Reject, emailID), Title: "Edit", Submit: "Save", Fields: []card.Field{
		{Name: "subject", Label: "Subject", Initial: `Say "hi"`, Hint: "One line", OneLine: true},
		{Name: "body", Label: "Body", Initial: body},
		{Name: "speed", Label: "Speed", Initial: "2", Optional: true, Choices: []card.Choice{{Value: "1", Label: "Slow"}, {Value: "2", Label: "Fast"}}},
	}}
}

func TestFieldsStartWithTheirInitialValues(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = bot.Answer{Kind: bot.OpenForm, Form: editForm("Hello")}
	form := b.post(b.button(card.Reject)).is(http.StatusOK).
		has(`<input type="text" id="field-subject"`, `value="Say &#34;hi&#34;"`, `aria-describedby="hint-subject"`, "One line").
		has(`rows="3"`, "\nHello</textarea>", `value="2" checked`).lacks("maxlength").
		hiddenInputs()

	b.gate.answer.Kind = bot.FixForm
	form.Set("field.body", "")
	form.Set("field.speed", "")
	b.post(form).has(">\n</textarea>", `value="" checked`).lacks(`value="2" checked`)
}

func TestLongTextSurvivesTheRoundTrip(t *testing.T) {
	const end = " </textarea> &amp; é "
	text := strings.Repeat("\n", 1<<20-len(end)) + end
	b := ownersBrowser(t)
	b.gate.answer = bot.Answer{Kind: bot.OpenForm, Form: editForm(text)}
	opened := b.post(b.button(card.Reject)).has(`rows="20"`)

	// A browser drops the first line break, and posts each of the others as two characters.
	shown := regexp.MustCompile(`<textarea[^>]*>\n([^<]*)</textarea>`).FindStringSubmatch(opened.body)[1]
	form := opened.hiddenInputs()
	form.Set("field.body", strings.ReplaceAll(html.UnescapeString(shown), "\n", "\r\n"))
	b.gate.answer = recorded
	b.post(form).redirectsTo(emailPath)
	if got := b.gate.clicks[1].Values["body"]; got != text {
		t.Errorf("the gate got %d bytes that differ from the %d shown", len(got), len(text))
	}
}

func TestBadPostNeverReachesTheGate(t *testing.T) {
	for name, test := range map[string]struct {
		spoil  func(*browser, url.Values)
		status int
	}{
		"no CSRF token":    {func(_ *browser, f url.Values) { f.Del("csrf") }, http.StatusForbidden},
		"wrong CSRF token": {func(_ *browser, f url.Values) { f.Set("csrf", "guess") }, http.StatusForbidden},
		"earlier session":  {func(b *browser, _ url.Values) { b.signIn("priya") }, http.StatusForbidden},
		"another site":     {func(b *browser, _ url.Values) { b.header.Set("Sec-Fetch-Site", "cross-site") }, http.StatusForbidden},
		"another origin":   {func(b *browser, _ url.Values) { b.header.Set("Origin", "https://other.example") }, http.StatusForbidden},
		"malformed token":  {func(_ *browser, f url.Values) { f.Set("token", "approve") }, http.StatusBadRequest},
		"another proposal": {func(_ *browser, f url.Values) { f.Set("token", string(token(card.Approve, otherID))) }, http.StatusBadRequest},
		"too large":        {func(_ *browser, f url.Values) { f.Set("field.comment", strings.Repeat("x", 8<<20)) }, http.StatusRequestEntityTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			b := ownersBrowser(t)
			form := b.button(card.Approve)
			test.spoil(b, form)
			b.post(form).is(test.status)
			b.wantClicks()
		})
	}
}

func TestMalformedBodyNeverReachesTheGate(t *testing.T) {
	b := ownersBrowser(t)
	b.send(http.MethodPost, emailPath, b.button(card.Approve).Encode()+"&field.comment=%zz").is(http.StatusBadRequest)
	b.wantClicks()
}

func TestPublicURLIsATrustedOrigin(t *testing.T) {
	b := newBrowser(t, console.Config{PublicURL: &url.URL{Scheme: "https", Host: "gate.example", Path: "/"}})
	b.signIn("priya")
	b.gate.answer = recorded
	b.header.Set("Origin", "https://gate.example")
	b.post(b.button(card.Approve)).redirectsTo(emailPath)
}

// incompressible returns a text that fits in no cookie.
func incompressible() (text string) {
	for range 300 {
		text += rand.Text()
	}
	return text
}

func TestRefusedTextIsKeptWhateverItsLength(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = refused
	form := b.button(card.Reject)
	form.Set("submitted", "yes")
	form.Set("label.comment", "Comment")
	form.Set("field.comment", "</textarea>Not now")
	b.follow(b.post(form)).has(refused.Text, "&lt;/textarea&gt;Not now")

	long := incompressible()
	form.Set("field.comment", long)
	b.post(form).has(refused.Text, long)

	b.header.Set("Sec-Fetch-Site", "cross-site")
	b.post(form).lacks(long)
}

func TestADecisionOnWhatWasThenReplacedLeadsToTheSuccessor(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = recorded
	b.gate.card.Successor = otherID
	b.follow(b.post(b.button(card.Approve))).redirectsTo("/proposals/" + string(otherID))
	b.get(emailPath).is(http.StatusOK).has(`href="/proposals/` + string(otherID))
}
