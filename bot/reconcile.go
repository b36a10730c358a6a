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
// Approved ones are checked as they are dispatched.
func (s sweeper) reconcile(ctx context.Context) {
	for {
		err := s.eachPending(ctx, func(page []store.Proposal) error {
			return sideBySide(page, func(p store.Proposal) error { return s.bringInLine(ctx, p) })
		})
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

// eachPending passes all the pending proposals to visit, a page at a time.
func (s sweeper) eachPending(ctx context.Context, visit func([]store.Proposal) error) error {
	for after := (store.Position{}); ; {
		page, err := s.Store.Unfinished(ctx, store.Filter{State: store.Pending}, after, sweepBatch)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		after = page[len(page)-1].Position()
	}
}

func (s sweeper) bringInLine(ctx context.Context, p store.Proposal) error {
	if s.inLine(p) {
		return nil
	}
	approvers := s.directory.approvers(ctx, p)
	// A new policy may ask for other facts. If they cannot be read, the successor makes do with the old ones or is denied.
	fresh, _ := p.Thaw()
	why := s.outdated(p, fresh)
	if why != "" && fresh.ID != "" {
		fresh, _, _ = s.refreshed(ctx, p, fresh)
	}
	_, err := s.edit(ctx, p.ID, func(e *edit) {
		if e.State != store.Pending {
			return
		}
		if why != "" && fresh.ID != "" {
			s.supersede(e, fresh, why)
			return
		}
		if intent, stands := s.stillStands(e); stands {
			e.freeLapsedSeats(s.cards.Panel(e.Proposal, intent.OnBehalfOf), approvers)
			s.reroute(e)
		}
	})
	return err
}

func (s sweeper) inLine(p store.Proposal) bool {
	routing := s.routing(p, s.now())
	if routing.Roster != p.Roster || !routing.WakeAt.Equal(p.WakeAt) || slices.ContainsFunc(routing.Channels, func(channel policy.Channel) bool { return p.CardIn(channel) < 0 }) {
		return false
	}
	intent, err := p.Thaw()
	return err == nil && s.outdated(p, intent) == ""
}
