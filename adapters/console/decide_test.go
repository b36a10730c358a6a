package console_test

import (
	"errors"
	"net/http"
	"net/url"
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
	b.gate.answer = bot.Answer{Kind: bot.Recorded, Text: strings.Repeat("long ", 1000)}
	b.post(b.button(card.Approve)).redirectsTo(emailPath)
	b.get(emailPath).is(http.StatusOK)
}

func TestRefusalStandsAboveTheCard(t *testing.T) {
	b := ownersBrowser(t)
	b.gate.answer = refused
	b.post(b.button(card.Approve)).is(http.StatusForbidden).has("notice refused", refused.Text, "dana@example.com")
}

func TestAnswerIsShownWhenTheCardCannotBe(t *testing.T) {
	b := ownersBrowser(t)
	approve := b.button(card.Approve)
	b.gate.outage = errors.New("connection refused")

	b.gate.answer = refused
	b.post(approve).is(http.StatusServiceUnavailable).has(refused.Text)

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
		"too large":        {func(_ *browser, f url.Values) { f.Set("field.comment", strings.Repeat("x", 64<<10)) }, http.StatusRequestEntityTooLarge},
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
