// Package sweep does the periodic work: expiry, reminders and escalations, retention, checkpoints, the weekly
// digest, pruning, and reconciling open proposals with a new policy.
//
// It is safe on every replica at once. Nothing depends on it for safety, since each step of a proposal checks
// the clock and the policy for itself.
package sweep

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/robfig/cron/v3"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

// Sweeper runs the sweeps.
type Sweeper struct {
	Policies *engine.Policies
	Store    *store.Store
	Clock    clockwork.Clock
	Log      *slog.Logger
	Schedule cron.Schedule
	// Retention is how long a finished proposal keeps its content. Zero is for ever.
	Retention time.Duration
}

// pass is one run of one kind of sweep.
type pass func(context.Context, *engine.Snapshot) error

// Run sweeps until ctx ends. Each kind has a loop of its own, so that a long one holds up no other.
func (s *Sweeper) Run(ctx context.Context) {
	var loops sync.WaitGroup
	sweeps := []pass{
		s.meetDeadlines, s.eraseOld, s.postCheckpoint, s.postDigest, s.prune, s.pruneSessions, s.sweepGrants,
	}
	for _, sweep := range sweeps {
		loops.Go(func() { s.onSchedule(ctx, sweep) })
	}
	s.reconcileOnRequest(ctx)
	loops.Wait()
}

func (s *Sweeper) onSchedule(ctx context.Context, sweep pass) {
	for {
		next := s.Schedule.Next(s.Clock.Now())
		select {
		case <-s.Clock.After(s.Clock.Until(next)):
		case <-ctx.Done():
			return
		}
		err := s.Policies.Do(func(snap *engine.Snapshot) error { return sweep(ctx, snap) })
		if err != nil && ctx.Err() == nil {
			s.Log.Error("a sweep failed", "error", err)
		}
	}
}

// meetDeadlines expires first, so that nobody is reminded of what is over.
func (s *Sweeper) meetDeadlines(ctx context.Context, snap *engine.Snapshot) error {
	return errors.Join(s.expire(ctx, snap), s.remindReviewers(ctx, snap), s.remindOfOverrides(ctx, snap))
}
