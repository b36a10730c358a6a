package bot

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// recordingGrace is how long after its time-out an attempt's outcome may take to reach the disk.
	recordingGrace  = 10 * time.Second
	longestResend   = time.Minute
	longestTurnWait = 5 * time.Second
)

// dispatcher takes approved proposals to their executors.
type dispatcher struct {
	*core
	// slots bound each executor's calls, across its lanes.
	slots map[policy.ExecutorName]*semaphore.Weighted
}

// route gives each action with facts a lane of its own, since they may come from another executor that hangs.
// Costly agents get a lane of half the width, since their jobs keep their places while they wait for the processor.
func (d dispatcher) route(job store.Job) outbox.Route {
	lane := strings.TrimSpace("executor " + string(job.Executor) + " " + string(job.FactsOf))
	route := outbox.Route{Lane: lane, Width: d.concurrency(job.Executor), Handle: d.dispatch}
	if d.snapshots.shares.Costly(job.Agent) {
		route.Lane = "costly " + lane
		route.Width = max(1, route.Width/2)
	}
	return route
}

// terms returns those of an executor. One that has left the settings has none, and gets no call.
func (c *core) terms(name policy.ExecutorName) ExecutorTerms {
	if executor := c.Executors[name]; executor != nil {
		return executor.Terms()
	}
	return ExecutorTerms{}
}

func (c *core) concurrency(name policy.ExecutorName) int { return max(1, c.terms(name).Concurrency) }

// snapshot returns the task's proposal, reading it only if the outbox had none to hand.
func (c *core) snapshot(ctx context.Context, task *outbox.Task) (store.Proposal, error) {
	if task.Snapshot != nil {
		return *task.Snapshot, nil
	}
	return c.Store.Proposal(ctx, task.Proposal)
}

func (d dispatcher) dispatch(ctx context.Context, task *outbox.Task) error {
	p, err := d.snapshot(ctx, task)
	if err != nil {
		return err
	}
	if held, err := d.stillHeld(ctx, p); held || err != nil {
		return cmp.Or(err, outbox.ErrHeld)
	}
	checks, err := d.preflight(ctx, p)
	if err != nil {
		return err
	}
	if slots := d.slots[p.Executor]; slots != nil {
		if !slots.TryAcquire(1) {
			if err := slots.Acquire(ctx, 1); err != nil {
				return err
			}
			checks, err = d.preflight(ctx, p) // the first has gone stale in the wait
		}
		defer slots.Release(1)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}

	checks.waitingSince = task.WaitingSince

	deadline := d.callDeadline(p.Executor)

	// From here a shutdown waits: walking away from a reservation would leave its outcome unknown.
	steady, timeout, reserved := context.WithoutCancel(ctx), d.terms(p.Executor).Timeout, false
	p, err = d.editNeeding(steady, p.ID, needsOf(p), func(e *edit) {
		attempts := len(e.Attempts)
		if e.State == store.Approved {
			d.reserve(e, checks, timeout+recordingGrace)
		} else if e.Resending {
			d.reserveResend(e, checks, timeout+recordingGrace)
		}
		if reserved = len(e.Attempts) > attempts; e.State != store.Approved {
			e.finish(task.ID)
		}
	})
	switch busy, isBusy := errors.AsType[*busyError](err); {
	case isBusy:
		pause := min(max(d.Clock.Since(task.CreatedAt)/4, 50*time.Millisecond), longestTurnWait)
		return &outbox.WaitError{For: pause, Behind: busy.behind}
	case err == nil && p.State == store.Approved:
		return outbox.ErrHeld
	case err != nil || !reserved:
		return err
	}

	d.send(ctx, p, checks, deadline)
	return nil
}

// stillHeld spares the targets and the platforms a preflight every few seconds for as long as a pause lasts.
func (d dispatcher) stillHeld(ctx context.Context, p store.Proposal) (bool, error) {
	if !p.Held || p.Done() || lifecycle.ExpiredBy(p, d.now()) {
		return false, nil
	}
	pauses, err := d.Store.Pauses(ctx)
	return covering(pauses, p) != nil, err
}
