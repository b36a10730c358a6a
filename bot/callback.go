package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

const (
	callbackTimeout = 15 * time.Second
	callbackWidth   = 8
	// callbackLife is how long a callback is tried. The waits between tries grow with its age.
	callbackLife        = 72 * time.Hour
	longestCallbackWait = time.Hour
)

// Callback tells an agent that a proposal is done.
type Callback interface {
	// Deliver makes one try. The id is the same for every try of the same news.
	Deliver(ctx context.Context, id string, report Report) error
}

// ErrCallbackGone means that the receiver wants no more tries.
var ErrCallbackGone = errors.New("the receiver answered 410 Gone")

// herald delivers callbacks. Like a card, a proposal has one job at most, which sends its state of the
// moment, so that older news never follows newer.
type herald struct{ *core }

func (h herald) route(job store.Job) outbox.Route {
	return outbox.Route{Lane: "callback " + string(job.Agent), Width: callbackWidth, Handle: h.deliver}
}

func (h herald) deliver(ctx context.Context, task *outbox.Task) error {
	p, err := h.snapshot(ctx, task)
	if err != nil {
		return err
	}
	ended := lifecycle.CalledBack{Ending: p.Endings}
	if callback := h.Callbacks[p.Agent]; callback != nil && p.Done() {
		call, cancel := context.WithTimeout(ctx, callbackTimeout)
		defer cancel()
		err := callback.Deliver(call, fmt.Sprintf("%s-%d", p.ID, p.Endings), h.report(p))
		age := h.Clock.Since(task.CreatedAt)
		if ended.GaveUp = err != nil; ended.GaveUp && ctx.Err() != nil {
			return ctx.Err()
		} else if ended.GaveUp {
			h.Log.Warn("a callback failed", "proposal", p.ID, "agent", p.Agent, "error", err)
			if age < callbackLife && !errors.Is(err, ErrCallbackGone) {
				return &outbox.WaitError{For: min(max(age/2, time.Second), longestCallbackWait)}
			}
		}
	}
	return h.recordEffect(ctx, p.ID, store.Needs{}, func(e *edit) {
		e.finish(task.ID)
		e.apply(ended)
	})
}
