package bot

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	sweepBatch = 200
	// sweepWidth keeps a sweep to part of a commit, so that proposals and clicks get through beside it.
	sweepWidth     = 64
	reconcileRetry = 5 * time.Second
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

func (s sweeper) run(ctx context.Context) {
	for {
		select {
		case <-s.Clock.After(s.Clock.Until(s.Sweep.Next(s.Clock.Now()))):
		case <-ctx.Done():
			return
		}
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.Log.Error("the sweep failed", "error", err)
		}
	}
}

// sweep expires stale proposals, and gives up on attempts whose worker is gone.
func (s sweeper) sweep(ctx context.Context) error {
	now := s.now()
	for after := (store.Position{}); ; {
		due, err := s.Store.Due(ctx, now, after, sweepBatch)
		if err != nil || len(due) == 0 {
			return err
		}
		ids := make([]policy.ID, len(due))
		for i, position := range due {
			ids[i] = position.ID
		}
		if err := s.editEach(ctx, ids, func(*edit) {}); err != nil {
			s.Log.Error("a proposal could not be swept", "error", err)
		}
		after = due[len(due)-1]
	}
}

// reconcile brings the waiting proposals into line with the policy and settings of this start.
func (s sweeper) reconcile(ctx context.Context) {
	for {
		err := s.reconcileOnce(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		s.Log.Error("waiting proposals could not be checked against the policy", "error", err)
		select {
		case <-s.Clock.After(reconcileRetry):
		case <-ctx.Done():
		}
	}
}

func (s sweeper) reconcileOnce(ctx context.Context) error {
	for after := (store.Position{}); ; {
		open, err := s.Store.Unfinished(ctx, store.Filter{}, after, sweepBatch)
		if err != nil || len(open) == 0 {
			return err
		}
		var ids []policy.ID
		for _, p := range open {
			if p.State == store.Pending && !s.inLine(p) { // approved ones are checked as they are dispatched
				ids = append(ids, p.ID)
			}
		}
		err = s.editEach(ctx, ids, func(e *edit) {
			if e.State != store.Pending {
				return
			}
			if _, stands := s.stillStands(e); stands {
				e.apply(s.routing(e.Proposal))
			}
		})
		if err != nil {
			return err
		}
		after = open[len(open)-1].Position()
	}
}

func (s sweeper) inLine(p store.Proposal) bool {
	for _, channel := range s.routing(p).Channels {
		if p.CardIn(channel) < 0 {
			return false
		}
	}
	intent, err := p.Thaw()
	return err == nil && s.outdated(p, intent) == ""
}

// editEach edits the proposals side by side, so that they share commits and fail apart.
func (s sweeper) editEach(ctx context.Context, ids []policy.ID, decide func(*edit)) error {
	var edits errgroup.Group
	edits.SetLimit(sweepWidth)
	for _, id := range ids {
		edits.Go(func() error {
			_, err := s.edit(ctx, id, decide)
			return err
		})
	}
	return edits.Wait()
}
