package query

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
)

// Show returns a proposal's card, or a shared one, with the buttons that would work for the viewer.
func (r *Reader) Show(ctx context.Context, viewer policy.Account, id policy.ID) (card.Card, error) {
	return engine.Under(r.Policies, func(snap *engine.Snapshot) (card.Card, error) {
		who := snap.Directory.Viewer(ctx, viewer)
		shown, err := snap.Views.Card(ctx, who, id, snap.Pages)
		return withWorkingButtons(ctx, snap, who, shown), err
	})
}

// Timeline returns every step of a proposal.
func (r *Reader) Timeline(ctx context.Context, viewer policy.Account, id policy.ID) (card.Timeline, error) {
	return engine.Under(r.Policies, func(snap *engine.Snapshot) (card.Timeline, error) {
		p, err := snap.Views.Proposal(ctx, snap.Directory.Viewer(ctx, viewer), id)
		if err != nil {
			return card.Timeline{}, err
		}
		trail, err := r.Store.TrailOf(ctx, p)
		return snap.Pages.Timeline(p, trail, snap.Now()), err
	})
}
