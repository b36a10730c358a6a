package mcp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestAnArgumentThatTheServerWantsInAHeaderIsSentThere(t *testing.T) {
	server := newTools(func() {})
	schema := map[string]any{"type": "object", "properties": map[string]any{"region": map[string]string{"type": "string", "x-mcp-header": "Region"}}}
	server.AddTool(&sdk.Tool{Name: "routed", InputSchema: schema}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return says("done"), nil
	})
	u, _ := endpoint(t, overHTTP(server, true))
	response := u.Execute(t.Context(), bot.Order{Tool: &policy.ToolCall{Name: "routed", Arguments: []byte(`{"region":"eu"}`)}})
	if response.Outcome != store.Accepted {
		t.Errorf("got %s: %s", response.Outcome, response.Detail)
	}
}

func TestNoCallFollowsAListOfToolsThatFailed(t *testing.T) {
	var failed atomic.Bool
	tools := overHTTP(newTools(func() {}), true)
	u, _ := endpoint(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "tools/list" && !failed.Swap(true) {
			w.WriteHeader(http.StatusForbidden)
		} else {
			tools.ServeHTTP(w, r)
		}
	}))
	expect(t.Context(), t, u, "echo", store.NotSent, "")
	expect(t.Context(), t, u, "echo", store.Accepted, "")
}

// answersSecondCall returns an upstream that has made one call, and whose next is answered by the handler.
func answersSecondCall(t *testing.T, handler http.HandlerFunc) *mcp.Upstream {
	var armed atomic.Bool
	tools := overHTTP(newTools(func() {}), true)
	u, _ := endpoint(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if armed.Swap(false) {
			handler(w, r)
		} else {
			tools.ServeHTTP(w, r)
		}
	}))
	expect(t.Context(), t, u, "echo", store.Accepted, "")
	armed.Store(true)
	return u
}

func TestAServersRetryAfterIsPassedOn(t *testing.T) {
	u := answersSecondCall(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	response := u.Execute(t.Context(), bot.Order{Tool: &policy.ToolCall{Name: "echo", Arguments: []byte("{}")}})
	if response.Outcome != store.NotSent || response.RetryAfter != 7*time.Second {
		t.Errorf("got %s and a pause of %s", response.Outcome, response.RetryAfter)
	}
}

func TestAnAnswerIsNotReadWithoutEnd(t *testing.T) {
	tools := overHTTP(newTools(func() {}), true)
	u := answersSecondCall(t, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		tools.ServeHTTP(answer, r)
		_, message, _ := strings.Cut(answer.Body.String(), "data:")
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(strings.Repeat(" ", sdk.DefaultMaxLineLength) + message))
	})
	expect(t.Context(), t, u, "echo", store.Unknown, "")
}

func TestAPageOfAnotherOriginIsRefused(t *testing.T) {
	handler := mcp.NewHandler(webhook.New(webhook.Config{}), 1<<20)
	for origin, want := range map[string]int{"": http.StatusUnauthorized, "https://elsewhere.example": http.StatusForbidden} {
		request, answer := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader("{}")), httptest.NewRecorder()
		request.Header.Set("Origin", origin)
		handler.ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("from %q: got %d, want %d", origin, answer.Code, want)
		}
	}
}
