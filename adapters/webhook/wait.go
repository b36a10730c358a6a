package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// wait is an answer that waits for its proposal. The wait is outside the handler, so that an agent in it
// costs little more than its connection.
type wait struct {
	id      policy.ID
	timeout time.Duration
	repeat  bool
	status  int // of the handler's answer
}

// delayAnswer delays the handler's answer until the proposal is ready or the timeout passes. The answer then holds
// the proposal as it is at that time.
func delayAnswer(ctx context.Context, id policy.ID, timeout time.Duration, repeat bool) {
	callOf(ctx).wait = &wait{id: id, timeout: timeout, repeat: repeat}
}

// Begin takes a read slot, so that waits that end together read their proposals a few at a time.
func (c *call) Begin(ctx context.Context) error {
	if refused := c.awaitSlot(ctx, c.share.reading, 1); refused != nil {
		return refused
	}
	return nil
}

// End gives the read slot back.
func (c *call) End() { c.releaseSlot() }

// release answers a wait. Its large frame must not be on the stack while the agent waits.
func (a *API) release(w http.ResponseWriter, r *http.Request, c *call, report *bot.Report, err error) {
	id := c.wait.id
	if errors.Is(err, bot.ErrSessionOver) {
		c.releaseSlot()
		a.refuse(w, r, errSessionOver)
		return
	}
	if err != nil { // no Retry-After, since the proposal was made
		if r.Context().Err() == nil {
			a.Log.Error("a wait failed", "proposal", id, "error", err)
		}
		c.releaseSlot()
		a.refuse(w, r, &refusal{status: http.StatusServiceUnavailable, detail: fmt.Sprintf(
			"Proposal %s is on record, but cannot be read just now. "+
				"Do not act without Countersign, and do not propose it again; go on waiting at %s.",
			id, locationOf(id))})
		return
	}
	report.Repeat = c.wait.repeat
	if r.Method == http.MethodPost {
		w.Header().Set("Location", locationOf(report.ID))
	}
	answer := newReply(w.Header())
	answer.WriteHeader(c.wait.status)
	_ = a.huma.Marshal(answer, "application/json", wireProposal(*report)) // a write to memory cannot fail
	a.deliver(w, r, c, answer)
}

func locationOf(id policy.ID) string { return "/v1/proposals/" + string(id) }
