package dispatch

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/internal/reservation"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// reply is an executor's response, with only that of its body which may be stored.
type reply struct {
	bot.Response
	// masks explain those in the body.
	masks policy.Masks
}

// send makes the call of a proposal that has just been reserved.
func (d *Dispatcher) send(
	ctx context.Context, p store.Proposal, preflight *reservation.Preflight, deadline bot.Deadline,
) reply {
	if deadline.Passed() {
		return reply{Response: bot.TooLate()}
	}
	ctx = context.WithoutCancel(ctx)
	call, cancel := context.WithTimeout(ctx, min(d.executors.Terms(p.Executor).Timeout, deadline.Left()))
	defer cancel()

	order := bot.Order{
		ID: p.ID, Digest: p.Digest, Intent: p.Intent,
		HTTP: preflight.Intent.Call.HTTP, Tool: preflight.Intent.Call.Tool, Deadline: deadline,
	}
	for _, approver := range p.Seated() {
		order.ApprovedBy = append(order.ApprovedBy, approver.Who)
	}
	return d.mask(ctx, d.executors[p.Executor].Execute(call, order), p, preflight)
}

// mask needs a ctx that cannot end.
func (d *Dispatcher) mask(
	ctx context.Context, response bot.Response, p store.Proposal, preflight *reservation.Preflight,
) reply {
	masked := reply{Response: response}
	p.Result = response.Body // so that a large body counts towards the proposal's size
	_ = d.cpu.RunBySize(ctx, p, func() {
		masked.Response = checkRefusal(preflight.Draft, response)
		body, err := preflight.Draft.Returned(response.Body, masked.Outcome == store.Accepted)
		if err != nil {
			masked.Detail += ", with a reply that `returns` could not read"
		}
		result := engine.KeepResult(p, preflight.Intent, body, response.Credentials)
		masked.Body = result.JSON
		masked.masks = result.Masks
	})
	return masked
}
