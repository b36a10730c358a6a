// Package dispatch runs approved proposals. It reserves each, calls its executor, verifies the effect at the
// target, and calls the agent back. Each of these is an outbox job.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/internal/reservation"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// recordingGrace is how long after its time-out an attempt's outcome may take to reach the disk.
	recordingGrace = 10 * time.Second
	// A call whose resource is busy looks again after a wait that grows with its age, within these bounds.
	shortestBusyWait = 50 * time.Millisecond
	longestBusyWait  = 5 * time.Second
	// signOffWidth is how many sign-offs are checked at once. They have no executor to say so.
	signOffWidth = 8
)

// Config is what the jobs of this package work with.
type Config struct {
	Policies  *engine.Policies
	Store     *store.Store
	Executors engine.Executors
	CPU       *engine.CPU
	Clock     clockwork.Clock
	Log       *slog.Logger
}

// Dispatcher takes approved proposals to their executors.
type Dispatcher struct {
	policies  *engine.Policies
	store     *store.Store
	executors engine.Executors
	cpu       *engine.CPU
	clock     clockwork.Clock
	log       *slog.Logger
	checker   reservation.Checker
	// slots bound each executor's calls, across its lanes.
	slots map[policy.ExecutorName]*semaphore.Weighted
}

// NewDispatcher returns the handler of [store.Dispatch] jobs.
func NewDispatcher(config Config) *Dispatcher {
	d := &Dispatcher{
		policies:  config.Policies,
		store:     config.Store,
		executors: config.Executors,
		cpu:       config.CPU,
		clock:     config.Clock,
		log:       config.Log,
		checker:   reservation.Checker{Store: config.Store, CPU: config.CPU},
		slots:     map[policy.ExecutorName]*semaphore.Weighted{},
	}
	for name := range d.executors {
		d.slots[name] = semaphore.NewWeighted(int64(d.executors.Concurrency(name)))
	}
	return d
}

// Route gives each action with facts a lane of its own, since the facts may come from another executor that hangs.
// Costly agents get a lane of half the width, since their jobs keep their places while they wait for the processor.
func (d *Dispatcher) Route(job store.Job) outbox.Route {
	route := outbox.Route{
		Lane:   strings.TrimSpace("executor " + string(job.Executor) + " " + string(job.FactsOf)),
		Width:  d.executors.Concurrency(job.Executor),
		Handle: d.policies.Handle(d.dispatch),
	}
	if job.Executor == "" {
		route.Width = signOffWidth
	}
	if d.cpu.Costly(job.Agent) {
		route.Lane = "costly " + route.Lane
		route.Width = max(1, route.Width/2)
	}
	return route
}

func (d *Dispatcher) dispatch(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	p, err := snap.Records.ProposalOf(ctx, task)
	if err != nil {
		return err
	}
	if held, err := d.stillHeld(ctx, p, snap.Now()); held || err != nil {
		return cmp.Or(err, outbox.ErrHeld)
	}
	preflight, err := d.checker.Preflight(ctx, snap, p)
	if err != nil {
		return err
	}
	if slots := d.slots[p.Executor]; slots != nil {
		if !slots.TryAcquire(1) {
			if err := slots.Acquire(ctx, 1); err != nil {
				return err
			}
			preflight, err = d.checker.Preflight(ctx, snap, p) // the first has gone stale in the wait
		}
		defer slots.Release(1)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if preflight.FactsUnread() && p.State == store.Approved && !p.FactsUnread {
		_, err := snap.Records.Update(ctx, p.ID, func(tx *engine.Tx) { tx.Apply(lifecycle.FactsUnread{}) })
		if err != nil {
			return err
		}
	}
	preflight.WaitingSince = task.WaitingSince
	return d.reserveAndSend(ctx, snap, task, p, preflight)
}

// stillHeld spares the targets and the platforms a preflight every few seconds for as long as a pause lasts.
func (d *Dispatcher) stillHeld(ctx context.Context, p store.Proposal, now time.Time) (bool, error) {
	if !p.Held || p.Done() || lifecycle.ExpiredBy(p, now) {
		return false, nil
	}
	pauses, err := d.store.Pauses(ctx)
	return engine.CoveringPause(pauses, p) != nil, err
}

func (d *Dispatcher) reserveAndSend(
	ctx context.Context, snap *engine.Snapshot, task *outbox.Task, p store.Proposal, preflight *reservation.Preflight,
) error {
	timeout := d.executors.Terms(p.Executor).Timeout
	// The call's deadline is taken before the reservation is committed. It then comes before the reservation's
	// own, however long this process is held up in between.
	deadline := bot.DeadlineIn(d.clock, timeout+recordingGrace/2)

	// From here a shutdown waits: walking away from a reservation would leave its outcome unknown.
	uninterrupted := context.WithoutCancel(ctx)
	var reserved bool
	p, err := snap.Records.UpdateNeeding(uninterrupted, p.ID, engine.DecisionNeeds(p), func(tx *engine.Tx) {
		attempts := len(tx.Attempts)
		if tx.State == store.Approved {
			preflight.Reserve(tx, timeout+recordingGrace)
		} else if tx.Resending {
			preflight.ReserveResend(tx, timeout+recordingGrace)
		}
		reserved = len(tx.Attempts) > attempts
		if reserved && tx.Plan.SignOff {
			tx.Apply(lifecycle.SignedOff{})
		}
		if tx.State != store.Approved {
			tx.Finish(task.ID)
		}
	})
	busy, isBusy := errors.AsType[*reservation.BusyError](err)
	switch {
	case isBusy:
		wait := min(max(d.clock.Since(task.CreatedAt)/4, shortestBusyWait), longestBusyWait)
		return &outbox.WaitError{For: wait, Behind: busy.Behind}
	case err == nil && p.State == store.Approved:
		return outbox.ErrHeld
	case err != nil || !reserved || p.Plan.SignOff:
		return err
	}

	d.record(ctx, snap, p, d.send(ctx, p, preflight, deadline))
	return nil
}
