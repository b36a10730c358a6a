package demo

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/policy"
)

func TestTargetActsOnceAndOnlyOnWhatWasApproved(t *testing.T) {
	secret, later := newWebhookSecret(), time.Now().Add(time.Hour)
	rollback := executorCall(t, "deploy.rollback", later)

	for name, test := range map[string]struct {
		secret           string
		body             []byte
		status, arrivals int
	}{
		"a genuine call":       {secret, rollback, http.StatusOK, 1},
		"another signer":       {newWebhookSecret(), rollback, http.StatusUnauthorized, 0},
		"an altered release":   {secret, bytes.Replace(rollback, []byte(`"4.1.9"`), []byte(`"1.0.0"`), 1), http.StatusUnprocessableEntity, 0},
		"an expired intent":    {secret, executorCall(t, "deploy.rollback", time.Now().Add(-time.Hour)), http.StatusUnprocessableEntity, 0},
		"an unknown action":    {secret, executorCall(t, "orders.delete", later), http.StatusUnprocessableEntity, 0},
		"a body that's broken": {secret, rollback[1:], http.StatusUnprocessableEntity, 0},
	} {
		t.Run(name, func(t *testing.T) {
			target, err := newTarget(secret, &journal{})
			if err != nil {
				t.Fatal(err)
			}
			for range 2 {
				response := httptest.NewRecorder()
				target.ServeHTTP(response, signed(t, test.secret, test.body))
				if response.Code != test.status {
					t.Errorf("got %d (%s), want %d", response.Code, response.Body, test.status)
				}
			}
			if got := target.journal.read(); len(got) != test.arrivals {
				t.Errorf("got the arrivals %v, want %d", got, test.arrivals)
			}
		})
	}
}

func executorCall(t *testing.T, action policy.ActionName, expires time.Time) []byte {
	t.Helper()
	intent, err := policy.Intent{ID: policy.NewID(), Action: action, Args: []byte(`{"service":"checkout","release":"4.1.9"}`), ExpiresAt: expires}.Freeze()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Appendf(nil, `{"digest":%q,"intent":%s}`, intent.Digest(), intent)
}

func signed(t *testing.T, secret string, body []byte) *http.Request {
	t.Helper()
	signer, err := webhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	id, now := "call", time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		t.Fatal(err)
	}
	request := httptest.NewRequest(http.MethodPost, targetPath, bytes.NewReader(body))
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	return request
}
