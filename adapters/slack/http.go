package slack

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/slack-go/slack"
)

const (
	// maxDelivery leaves room for the largest view, 250 kB, after form encoding.
	maxDelivery = 1 << 20
	// usualDelivery caps the buffer that is allocated up front, since Content-Length is not yet verified.
	usualDelivery = 8 << 10
)

// Handler takes Slack's signed requests and hands their clicks and commands to gate. In Socket Mode it
// refuses everything.
func (a *Adapter) Handler(gate Gate) http.Handler {
	if a.signingSecret == nil {
		return http.NotFoundHandler()
	}
	interactions := a.interactions(gate)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := a.verifiedBody(w, r)
		if !ok {
			return
		}
		var err error
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			err = serveEvent(w, r, body, interactions)
		} else {
			err = serveInteraction(w, r, body, interactions)
		}
		if err != nil {
			a.log.Warn("cannot read a request from Slack", "error", err)
			http.Error(w, "malformed request", http.StatusBadRequest)
		}
	})
}

// verifiedBody returns the body if Slack signed it lately, and otherwise answers the request.
func (a *Adapter) verifiedBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	secret, err := a.readSigningSecret()
	if err != nil {
		a.log.Error("cannot verify a request from Slack", "error", err)
		http.Error(w, "cannot verify requests", http.StatusServiceUnavailable)
		return nil, false
	}

	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, usualDelivery)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxDelivery)); err != nil {
		status := http.StatusBadRequest
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		http.Error(w, http.StatusText(status), status)
		return nil, false
	}

	if err := verify(r.Header, body.Bytes(), secret); err != nil {
		a.log.Warn("refused a request that Slack did not sign; if it did, check slack.signing_secret and the clock",
			"error", err)
		http.Error(w, "bad signature", http.StatusUnauthorized)
		return nil, false
	}
	return body.Bytes(), true
}

func verify(header http.Header, body []byte, secret string) error {
	verifier, err := slack.NewSecretsVerifier(header, secret)
	if err != nil {
		return err
	}
	if _, err := verifier.Write(body); err != nil {
		return err
	}
	return verifier.Ensure()
}

func serveEvent(w http.ResponseWriter, r *http.Request, body []byte, interactions *interactions) error {
	challenge, err := interactions.event(r.Context(), body)
	if challenge != "" {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write([]byte(challenge)) // if Slack hung up, it tells whoever is setting up the app
	}
	return err
}

func serveInteraction(w http.ResponseWriter, r *http.Request, body []byte, interactions *interactions) error {
	form, err := url.ParseQuery(string(body)) // only the body is signed, so the address's query is never read
	if err != nil {
		return err
	}
	var ack acknowledgement
	if form.Has("command") {
		r.PostForm = form
		var typed slack.SlashCommand
		if typed, err = slack.SlashCommandParse(r); err != nil {
			return err
		}
		ack, err = interactions.command(r.Context(), typed)
	} else {
		ack, err = interactions.handle(r.Context(), []byte(form.Get("payload")))
	}
	if err == nil && ack.payload != nil {
		w.Header().Set("Content-Type", jsonType)
		_ = compactEncoder(w).Encode(ack.payload) // if Slack hung up, it tells the user
	}
	return err
}
