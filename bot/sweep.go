package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/store"
)

const (
	sweepBatch = 200
	// sweepWidth keeps a sweep to part of a commit, so that proposals and clicks get through beside it.
	sweepWidth = 64
)

// ParseSchedule reads a cron schedule. It is in UTC, whatever the host's zone, unless it names CRON_TZ.
func ParseSchedule(spec string) (cron.Schedule, error) {
	zoned := strings.TrimSpace(spec)
	if !strings.HasPrefix(zoned, "CRON_TZ=") && !strings.HasPrefix(zoned, "TZ=") {
		zoned = "CRON_TZ=UTC " + zoned
	}
	schedule, err := cron.ParseStandard(zoned + " ") // the parser panics if no space follows the zone
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule: %w", spec, err)
	}
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, fmt.Errorf("the schedule %q never fires", spec)
	}
	return schedule, nil
}

// sweeper tidies up what nobody else is looking at. It is safe on every replica at once, and nothing
// depends on it for safety: each step checks the clock and the policy for itself.
type sweeper struct{ *core }

// onSchedule returns a loop for one kind of sweep, so that a long one holds up no other.
func (s *snapshots) onSchedule(sweep func(*core, context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		clock := s.config.Clock
		for {
			select {
			case <-clock.After(clock.Until(s.config.Sweep.Next(clock.Now()))):
			case <-ctx.Done():
				return
			}
			if err := s.do(func(c *core) error { return sweep(c, ctx) }); err != nil && ctx.Err() == nil {
				s.config.Log.Error("a sweep failed", "error", err)
			}
		}
	}
}

func (c *core) tidy(ctx context.Context) error {
	return errors.Join(sweeper{c}.sweep(ctx), sweeper{c}.chase(ctx), overrides{c}.remind(ctx))
}

// sweep expires stale proposals, and gives up on attempts whose worker is gone.
func (s sweeper) sweep(ctx context.Context) error {
	now := s.now()
	for after := (store.Position{}); ; {
		due, err := s.Store.Due(ctx, now, after, sweepBatch)
		if err != nil || len(due) == 0 {
			return err
		}
		err = sideBySide(due, func(at store.Position) error {
			_, err := s.edit(ctx, at.ID, func(*edit) {})
			return err
		})
		if errors.Is(err, errStale) {
			return err
		} else if err != nil {
			s.Log.Error("a proposal could not be swept", "error", err)
		}
		after = due[len(due)-1]
	}
}

// sideBySide works on all the items at once, so that they share commits and fail apart.
func sideBySide[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(sweepWidth)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
