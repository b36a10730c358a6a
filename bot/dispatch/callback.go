package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	callbackTimeout = 15 * time.Second
	callbackWidth   = 8
	// callbackLife is how long a callback is tried. The waits between tries grow with its age.
	callbackLife        = 72 * time.Hour
	longestCallbackWait = time.Hour
)

// CallbackSender tells agents that their proposals are done. A proposal has at most one such job, which sends its
// state of the moment, so older news never follows newer.
type CallbackSender struct {
	policies  *engine.Policies
	callbacks map[policy.AgentName]bot.Callback
	clock     clockwork.Clock
	log       *slog.Logger
}

// NewCallbackSender returns the handler of [store.CallBack] jobs.
func NewCallbackSender(config Config, callbacks map[policy.AgentName]bot.Callback) *CallbackSender {
	return &CallbackSender{policies: config.Policies, callbacks: callbacks, clock: config.Clock, log: config.Log}
}

// Route gives each agent a lane.
func (c *CallbackSender) Route(job store.Job) outbox.Route {
	return outbox.Route{Lane: "callback " + string(job.Agent), Width: callbackWidth, Handle: c.policies.Handle(c.send)}
}

func (c *CallbackSender) send(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	p, err := snap.Records.ProposalOf(ctx, task)
	if err != nil {
		return err
	}
	failure := c.try(ctx, snap, p)
	if failure != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		c.log.Warn("a callback failed", "proposal", p.ID, "agent", p.Agent, "error", failure)
		if age := c.clock.Since(task.CreatedAt); age < callbackLife && !errors.Is(failure, bot.ErrCallbackGone) {
			return &outbox.WaitError{For: min(max(age/2, time.Second), longestCallbackWait)}
		}
	}
	return c.policies.RecordEffect(ctx, p.ID, store.Needs{}, func(tx *engine.Tx) {
		tx.Finish(task.ID)
		tx.Apply(lifecycle.CalledBack{Ending: p.Endings, GaveUp: failure != nil})
	})
}

func (c *CallbackSender) try(ctx context.Context, snap *engine.Snapshot, p store.Proposal) error {
	callback := c.callbacks[p.Agent]
	if callback == nil || !p.Done() {
		return nil
	}
	if err := snap.RenewMarks(ctx, p); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callbackTimeout)
	defer cancel()
	return callback.Deliver(ctx, fmt.Sprintf("%s-%d", p.ID, p.Endings), bot.NewReport(snap.Cards, p))
}
