package slack_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

func TestOnlyWhatSlackSignedLatelyReachesTheGate(t *testing.T) {
	w := newWorld(t, signedHTTP)
	m := w.post(shortCard())

	equal(t, "forged", w.slack.Press(ana, m, approveLabel, slacktest.ForgedSignature()).Status, http.StatusUnauthorized)
	equal(t, "old", w.slack.Press(ana, m, approveLabel, slacktest.OldSignature()).Status, http.StatusUnauthorized)

	unsigned, err := http.Post(w.requestURL, jsonType, strings.NewReader(`{"type":"url_verification","challenge":"c"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer unsigned.Body.Close()
	equal(t, "unsigned", unsigned.StatusCode, http.StatusUnauthorized)
	equal(t, "clicks", w.gate.take(), nil)
}

func TestWithoutASigningSecretEveryRequestIsRefused(t *testing.T) {
	unreadable := newWorld(t, signedHTTP, func(c *slack.Config) {
		c.SigningSecret = func() (string, error) { return "", errors.New("no such file") }
	})
	unreadable.start()
	unreadable.waitLogged("signed in")

	errorSays(t, unreadable.Ready(), "read slack.signing_secret")
	equal(t, "unreadable", unreadable.request(jsonType, "{}").Code, http.StatusServiceUnavailable)
	equal(t, "in Socket Mode", newWorld(t, socketMode).request(jsonType, "{}").Code, http.StatusNotFound)
}

func TestSignedRequestsThatHoldNoClick(t *testing.T) {
	form := func(payload string) string { return url.Values{"payload": {payload}}.Encode() }
	for name, test := range map[string]struct {
		contentType, body string
		want              int
	}{
		"too large":        {formType, form(strings.Repeat("a", 1<<20)), http.StatusRequestEntityTooLarge},
		"broken form":      {formType, "payload=%zz", http.StatusBadRequest},
		"no payload":       {formType, "", http.StatusBadRequest},
		"cut-off payload":  {formType, form(`{"type":`), http.StatusBadRequest},
		"no user":          {formType, form(`{"type":"view_submission"}`), http.StatusBadRequest},
		"broken event":     {jsonType, "{", http.StatusBadRequest},
		"another event":    {jsonType, `{"type":"event_callback"}`, http.StatusOK},
		"a closed modal":   {formType, form(`{"type":"view_closed","user":{"id":"U1"}}`), http.StatusOK},
		"no action":        {formType, form(`{"type":"block_actions","user":{"id":"U1"}}`), http.StatusOK},
		"a menu, no press": {formType, form(`{"type":"block_actions","user":{"id":"U1"},"actions":[{"type":"static_select"}]}`), http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, signedHTTP)
			equal(t, "status", w.request(test.contentType, test.body).Code, test.want)
			equal(t, "clicks", w.gate.take(), nil)
		})
	}
}
