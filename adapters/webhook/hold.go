package webhook

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/aside"
	"github.com/countersign-bot/countersign/policy"
)

// hold is an answer that waits for its proposal. The wait is outside the handler, so that an agent in it
// costs little more than its connection.
type hold struct {
	http.ResponseWriter
	agent    policy.AgentName
	id       policy.ID // empty unless the handler has asked to wait
	patience time.Duration
	repeat   bool
	status   int // of the handler's answer
}

type holdKey struct{}

// holdFor has the handler's answer replaced by the proposal as it is once it is ready, or the patience has run out.
func holdFor(ctx context.Context, id policy.ID, patience time.Duration, repeat bool) {
	h := ctx.Value(holdKey{}).(*hold)
	h.agent, h.id, h.patience, h.repeat = agentOf(ctx), id, patience, repeat
}

func (h *hold) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *hold) WriteHeader(status int) {
	if h.status = status; h.id == "" {
		h.ResponseWriter.WriteHeader(status)
	}
}

func (h *hold) Write(body []byte) (int, error) {
	if h.id == "" {
		return h.ResponseWriter.Write(body)
	}
	return len(body), nil
}

func (a *api) holding(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			next.ServeHTTP(w, r)
			return
		}
		h := &hold{ResponseWriter: w}
		aside.Run(func() { next.ServeHTTP(h, r.WithContext(context.WithValue(r.Context(), holdKey{}, h))) })
		if h.id != "" {
			report, err := a.Agents.Wait(r.Context(), h.agent, h.id, h.patience)
			a.release(h, r, report, err)
		}
	})
}

func (a *api) release(h *hold, r *http.Request, report *bot.Report, err error) {
	w := h.ResponseWriter
	if err != nil { // no Retry-After, since the proposal was made
		if r.Context().Err() == nil {
			a.Log.Error("a wait failed", "proposal", h.id, "error", err)
		}
		_ = huma.WriteErr(a.huma, humago.NewContext(&huma.Operation{}, r, w), http.StatusServiceUnavailable,
			fmt.Sprintf("Proposal %s is on record, but cannot be read just now. Do not act without the gate, or propose it again; go on waiting at %s.", h.id, locationOf(h.id)))
		return
	}
	if report.Repeat = h.repeat; r.Method == http.MethodPost {
		w.Header().Set("Location", locationOf(report.ID))
	}
	w.WriteHeader(h.status)
	_ = a.huma.Marshal(w, "application/json", wire(*report)) // the agent has gone
}

func locationOf(id policy.ID) string { return "/v1/proposals/" + string(id) }
