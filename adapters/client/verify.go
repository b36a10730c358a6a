package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	strict "github.com/go-json-experiment/json"
)

// Order is an approved action, as its executor gets it.
type Order struct {
	// ID is the same each time that the order is sent. Act on each id once.
	ID         string          `json:"id"`
	Action     string          `json:"action"`
	Resource   string          `json:"resource"`
	Args       json.RawMessage `json:"args"`
	Facts      json.RawMessage `json:"facts"`
	Agent      string          `json:"agent"`
	OnBehalfOf string          `json:"on_behalf_of"`
	// Session and Subject are what the agent's host fixed. They are empty without a session.
	Session   string            `json:"session"`
	Subject   map[string]string `json:"subject"`
	ExpiresAt time.Time         `json:"expires_at"`
	Digest    string            `json:"-"`
	// ApprovedBy is empty if the policy allowed the action without review.
	ApprovedBy []string `json:"-"`
}

// Verifier lets through only what Countersign has signed in the last five minutes. Each refusal is a 4xx,
// which tells the gate that nothing happened.
type Verifier struct {
	// MaxBody is the largest call that is read. [NewVerifier] allows 8 MiB.
	MaxBody int64
	secrets []Secret
}

// NewVerifier accepts a signature by any of the secrets, so that one can be rotated.
func NewVerifier(secret string, others ...string) (*Verifier, error) {
	v := &Verifier{MaxBody: 8 << 20}
	for _, text := range append([]string{secret}, others...) {
		parsed, err := ParseSecret(text)
		if err != nil {
			return nil, fmt.Errorf("a secret %w", err)
		}
		v.secrets = append(v.secrets, parsed)
	}
	return v, nil
}

// Signed guards an API that the policy calls with a method and a path. The signature covers the body, and
// neither of those.
func (v *Verifier) Signed(next http.Handler) http.Handler {
	return v.guard(func(w http.ResponseWriter, r *http.Request, body []byte) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// Orders guards an executor's webhook. Beyond the signature, it checks that the intent is the one that
// people approved, and that it has not expired.
func (v *Verifier) Orders(execute func(http.ResponseWriter, *http.Request, Order)) http.Handler {
	return v.guard(func(w http.ResponseWriter, r *http.Request, body []byte) {
		order, err := readOrder(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		execute(w, r, order)
	})
}

// Callbacks guards an agent's callback address. After an error from receive, the callback is sent again.
func (v *Verifier) Callbacks(receive func(context.Context, Proposal) error) http.Handler {
	return v.guard(func(w http.ResponseWriter, r *http.Request, body []byte) {
		var callback Callback
		if strict.Unmarshal(body, &callback) != nil || callback.Type != ProposalDone {
			http.Error(w, "this is not a callback", http.StatusUnprocessableEntity)
		} else if receive(r.Context(), callback.Proposal) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
}

func (v *Verifier) guard(next func(http.ResponseWriter, *http.Request, []byte)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, v.MaxBody))
		switch {
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		case !slices.ContainsFunc(v.secrets, func(s Secret) bool { return s.webhook.Verify(body, r.Header) == nil }):
			http.Error(w, "the signature is missing, wrong or too old", http.StatusUnauthorized)
		default:
			next(w, r, body)
		}
	})
}

func readOrder(body []byte) (order Order, err error) {
	var execution Execution
	isOrder := strict.Unmarshal(body, &execution) == nil && execution.Type == ProposalExecute
	switch {
	case !isOrder || strict.Unmarshal(execution.Intent, &order) != nil:
		return Order{}, errors.New("this is not an order")
	case execution.Digest != fmt.Sprintf("sha256:%x", sha256.Sum256(execution.Intent)):
		return Order{}, errors.New("the intent does not match its digest")
	case !time.Now().Before(order.ExpiresAt):
		return Order{}, errors.New("the intent has expired")
	}
	order.Digest = execution.Digest
	order.ApprovedBy = execution.ApprovedBy
	return order, nil
}
