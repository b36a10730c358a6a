package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

// receiver is an agent's callback address.
type receiver struct {
	mu     sync.Mutex
	status int
	tries  []callbackTry
}

type callbackTry struct {
	id, body string
	state    client.State
	taken    bool
}

// withReceiver starts the world again, with callbacks for the agent helper.
func (w *world) withReceiver() *receiver {
	verifier, err := webhooks.NewWebhook(targetSecret)
	w.must(err)
	r := &receiver{status: http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		var callback client.Callback
		if verifier.VerifyIgnoringTimestamp(body, in.Header) != nil || json.Unmarshal(body, &callback) != nil || callback.Type != "proposal.done" || !callback.Proposal.Done {
			w.Errorf("the agent got a bad callback: %s", body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tries = append(r.tries, callbackTry{in.Header.Get("Webhook-Id"), string(body), callback.Proposal.State, r.status == http.StatusOK})
		out.WriteHeader(r.status)
	}))
	w.Cleanup(server.Close)
	w.restart(withSettings(helperToken, fmt.Sprintf("%s, callback: {url: %q, secret: %s}", helperToken, server.URL, targetSecret)))
	return r
}

func (r *receiver) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

func (r *receiver) seen() []callbackTry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.tries)
}

func (r *receiver) took(state client.State) func() bool {
	return func() bool {
		return slices.ContainsFunc(r.seen(), func(try callbackTry) bool { return try.taken && try.state == state })
	}
}

func TestEachEndingIsCalledBackOnceWithoutSecrets(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		r := w.withReceiver()
		_, card := w.ask(support, `{"action": "db.rotate", "args": {"password": "canary-5521"}}`)
		w.approve(ann, card)
		w.inTime("the agent hears that it ran", r.took(client.Executed))
		w.propose(`{"action": "keys.export", "args": {}}`)
		w.inTime("the agent hears of the denial", r.took(client.Denied))
		w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", `{"action": "keys.export", "args": {}}`), http.StatusCreated)
		w.propose(deploy)
		w.clock.Advance(time.Hour)
		w.inTime("the agent hears of the expiry", r.took(client.Expired))

		w.wantEffects(1)
		if tries := r.seen(); len(tries) != 3 || strings.Contains(tries[0].body, "canary") {
			w.Errorf("the agent got %+v", tries)
		}
	})
}

func TestACallbackIsRetriedAcrossARestartAndNeverOvertaken(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		r := w.withReceiver()
		r.answer(http.StatusBadGateway)
		w.target.answerWith(hangUp)
		p, card := w.ask(support, email)
		w.approve(ann, card)
		w.inTime("the callback is tried again", func() bool { return len(r.seen()) > 1 })
		w.restart()
		w.command(bob, "settle "+p.ID+" executed", "on record")
		r.answer(http.StatusOK)
		w.inTime("the agent hears how it was settled", r.took(client.Executed))

		w.wantEffects(1)
		tries := slices.CompactFunc(r.seen(), func(a, b callbackTry) bool { return a.id == b.id && a.state == b.state })
		if len(tries) != 2 || tries[0].state != client.Indeterminate || tries[0].id == tries[1].id {
			w.Errorf("the agent got %+v", tries)
		}
	})
}

func TestACallbackIsGivenUpOnRecord(t *testing.T) {
	for status, after := range map[int]time.Duration{http.StatusGone: 0, http.StatusFound: 72 * time.Hour} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				r := w.withReceiver()
				r.answer(status)
				p := w.propose(`{"action": "keys.export", "args": {}}`)
				w.eventually("it is tried", func() bool { return len(r.seen()) > 0 })
				w.clock.Advance(after)
				w.eventually("it is given up", func() bool {
					w.clock.Advance(time.Minute)
					stored, err := w.records().Proposal(w.Context(), policy.ID(p.ID))
					return err == nil && !stored.CallingBack
				})
				w.wantAudit(p.ID, "proposed", "undeliverable:callback")
			})
		})
	}
}
