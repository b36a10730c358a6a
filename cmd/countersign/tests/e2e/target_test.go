package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const targetSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// target is an executor that checks each call as a careful one would, and counts its effects.
type target struct {
	*httptest.Server
	released chan struct{}
	release  func()

	mu     sync.Mutex
	orders []order
	answer func(http.ResponseWriter, order)
	busy   bool
	turned int
}

type order struct {
	ID         string
	Args       string
	ApprovedBy []string
}

func newTarget(t *testing.T) *target {
	verifier, err := webhooks.NewWebhook(targetSecret)
	if err != nil {
		t.Fatal(err)
	}
	tg := &target{released: make(chan struct{})}
	tg.release = sync.OnceFunc(func() { close(tg.released) })
	tg.answer = func(w http.ResponseWriter, _ order) { fmt.Fprint(w, `{"ok": true}`) }
	tg.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o, err := readOrder(verifier, r)
		if err != nil {
			t.Errorf("the executor got a bad call: %v", err)
		}
		tg.take(o)(w, o)
	}))
	t.Cleanup(tg.Close)
	return tg
}

func readOrder(verifier *webhooks.Webhook, r *http.Request) (order, error) {
	body, _ := io.ReadAll(r.Body)
	if err := verifier.VerifyIgnoringTimestamp(body, r.Header); err != nil { // the server's clock is fake
		return order{}, err
	}
	var call struct {
		Type, Digest string
		Intent       json.RawMessage
		ApprovedBy   []string `json:"approved_by"`
	}
	var intent struct {
		ID   string
		Args json.RawMessage
	}
	if json.Unmarshal(body, &call) != nil || json.Unmarshal(call.Intent, &intent) != nil || call.Type != "proposal.execute" ||
		call.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256(call.Intent)) || r.Header.Get("Idempotency-Key") != intent.ID {
		return order{}, fmt.Errorf("its parts do not agree: %s", body)
	}
	return order{intent.ID, string(intent.Args), call.ApprovedBy}, nil
}

func (tg *target) take(o order) func(http.ResponseWriter, order) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	if tg.busy {
		tg.turned++
		return func(w http.ResponseWriter, _ order) { w.WriteHeader(http.StatusTooManyRequests) }
	}
	tg.orders = append(tg.orders, o)
	return tg.answer
}

// answerWith sets what happens after the effect.
func (tg *target) answerWith(answer func(http.ResponseWriter, order)) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	tg.answer = answer
}

// hang acts, and holds its reply until release.
func (tg *target) hang(http.ResponseWriter, order) { <-tg.released }

// hangUp acts, and drops the connection.
func hangUp(http.ResponseWriter, order) { panic(http.ErrAbortHandler) }

// setBusy makes the target answer 429, with no effect.
func (tg *target) setBusy(busy bool) {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	tg.busy = busy
}

func (tg *target) turnedAway() int {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	return tg.turned
}

func (tg *target) received() []order {
	tg.mu.Lock()
	defer tg.mu.Unlock()
	return slices.Clone(tg.orders)
}
