package demo

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/policy"
)

const maxCall = 2 << 20

// target stands in for a shop's own executor. It checks what every executor should, and then only takes note.
type target struct {
	signatures *webhooks.Webhook
	journal    *journal
}

func newTarget(secret string, journal *journal) (*target, error) {
	signatures, err := webhooks.NewWebhook(secret)
	if err != nil {
		return nil, err
	}
	return &target{signatures: signatures, journal: journal}, nil
}

// ServeHTTP takes the executor's call. Every refusal is a 4xx, which tells the gate that nothing happened.
func (t *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCall))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := t.signatures.Verify(body, r.Header); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	arrived, err := readCall(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	t.journal.recordOnce(arrived)
	reply(w, arrived.effect)
}

// readCall accepts only the very intent that people approved, and only while their approval lasts.
func readCall(body []byte) (arrival, error) {
	var call struct {
		Digest     policy.Digest      `json:"digest"`
		Intent     jsontext.Value     `json:"intent"`
		ApprovedBy []policy.Principal `json:"approved_by"`
	}
	if err := json.Unmarshal(body, &call); err != nil {
		return arrival{}, err
	}
	intent, err := policy.Frozen(call.Intent).Thaw(call.Digest)
	if err != nil {
		return arrival{}, err
	}
	if time.Now().After(intent.ExpiresAt) {
		return arrival{}, errors.New("the intent has expired")
	}
	effect, err := effectOf(intent)
	return arrival{effect: effect, ID: intent.ID, Digest: call.Digest, ApprovedBy: call.ApprovedBy}, err
}

func effectOf(intent policy.Intent) (effect, error) {
	var args struct {
		To      string `json:"to"`
		Subject string `json:"subject"`
		Body    string `json:"body"`
		Order   string `json:"order"`
		Service string `json:"service"`
		Release string `json:"release"`
	}
	if err := json.Unmarshal(intent.Args, &args); err != nil {
		return effect{}, err
	}
	switch intent.Action {
	case "email.send":
		return effect{Summary: "E-mail to " + args.To, Content: "Subject: " + args.Subject + "\n\n" + args.Body}, nil
	case "orders.lookup":
		return effect{Summary: "Look-up of order " + args.Order}, nil
	case "deploy.rollback":
		return effect{Summary: "Rollback of " + args.Service + " to release " + args.Release}, nil
	default:
		return effect{}, fmt.Errorf("the shop has no action %q", intent.Action)
	}
}
