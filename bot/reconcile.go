package bot

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const reconcileRetry = 5 * time.Second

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
		if err := sideBySide(open, func(p store.Proposal) error { return s.bringInLine(ctx, p) }); err != nil {
			return err
		}
		after = open[len(open)-1].Position()
	}
}

func (s sweeper) bringInLine(ctx context.Context, p store.Proposal) error {
	if p.State != store.Pending || s.inLine(p) { // approved ones are checked as they are dispatched
		return nil
	}
	approvers := s.directory.approvers(ctx, p)
	_, err := s.edit(ctx, p.ID, func(e *edit) {
		if e.State != store.Pending {
			return
		}
		switch intent, stands := s.stillStands(e); {
		case !stands:
		case !s.fits(e.Proposal):
			s.supersede(e, intent, "Its group's channel changed.")
		default:
			e.freeLapsedSeats(s.Policy.Panel(e.Verdict, intent.OnBehalfOf), approvers)
			e.apply(s.routing(e.Proposal))
		}
	})
	return err
}

func (s sweeper) inLine(p store.Proposal) bool {
	routing := s.routing(p)
	if routing.Roster != p.Roster || slices.ContainsFunc(routing.Channels, func(channel policy.Channel) bool { return p.CardIn(channel) < 0 }) {
		return false
	}
	intent, err := p.Thaw()
	return err == nil && s.outdated(p, intent) == ""
}
