package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// wait is an answer that waits for its proposal or batch. The wait is outside the handler, so that an agent in it
// costs little more than its connection.
type wait struct {
	id       policy.ID
	forBatch bool
	timeout  time.Duration
	repeat   bool
	status   int // of the handler's answer
}

// delayAnswer delays the handler's answer until the proposal or batch is ready or the timeout passes. The answer then
// holds it as it is at that time.
func delayAnswer(ctx context.Context, until wait) { callOf(ctx).wait = &until }

// Begin takes a read slot, so that waits that end together read their proposals a few at a time.
func (c *call) Begin(ctx context.Context) error {
	weight := int64(1)
	if c.wait.forBatch {
		weight = readsPerPage
	}
	if refused := c.awaitSlot(ctx, c.share.reading, weight); refused != nil {
		return refused
	}
	return nil
}

// End gives the read slot back.
func (c *call) End() { c.releaseSlot() }

// release answers a wait. Its large frame must not be on the stack while the agent waits.
func (a *API) release(w http.ResponseWriter, r *http.Request, c *call, report *bot.Report, err error) {
	if err != nil {
		a.failWait(w, r, c, "Proposal", locationOf(c.wait.id), err)
		return
	}
	report.Repeat = c.wait.repeat
	a.endWait(w, r, c, locationOf(report.ID), wireProposal(*report))
}

// failWait sends no Retry-After, since the proposal or batch was made. The noun says which of them it is.
func (a *API) failWait(w http.ResponseWriter, r *http.Request, c *call, noun, location string, err error) {
	c.releaseSlot()
	if errors.Is(err, bot.ErrSessionOver) {
		a.refuse(w, r, errSessionOver)
		return
	}
	if r.Context().Err() == nil {
		a.Log.Error("a wait failed", strings.ToLower(noun), c.wait.id, "error", err)
	}
	a.refuse(w, r, &refusal{status: http.StatusServiceUnavailable, detail: fmt.Sprintf(
		"%s %s is on record, but cannot be read just now. "+
			"Do not act without Countersign, and do not propose it again; go on waiting at %s.",
		noun, c.wait.id, location)})
}

func (a *API) endWait(w http.ResponseWriter, r *http.Request, c *call, location string, body any) {
	if r.Method == http.MethodPost {
		w.Header().Set("Location", location)
	}
	answer := newReply(w.Header())
	answer.WriteHeader(c.wait.status)
	_ = a.huma.Marshal(answer, "application/json", body) // a write to memory cannot fail
	a.deliver(w, r, c, answer)
}

func locationOf(id policy.ID) string { return "/v1/proposals/" + string(id) }
