package bot

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	homeScan  = 200
	homeCards = 10
)

// Home returns the proposals that the viewer could approve right now, the soonest to expire first.
func (r *Reviews) Home(ctx context.Context, viewer policy.Account) Home {
	c := r.core
	who := c.vouch(ctx, viewer, false, c.Policy.GroupNames())
	if len(who.Groups) == 0 {
		return Home{Heading: card.HomeRefusal(who.explain(errInNoGroup).Text)}
	}
	waiting, err := c.Store.Unfinished(ctx, store.Filter{State: store.Pending, Groups: who.Groups}, store.Position{}, homeScan)
	if err != nil {
		c.Log.Error("a home page could not be made", "error", err)
		return Home{Heading: card.HomeRefusal("Countersign cannot read its records just now. Open this again in a moment.")}
	}

	more := len(waiting) == homeScan
	waiting = slices.DeleteFunc(waiting, func(p store.Proposal) bool {
		intent, err := p.Thaw()
		if err != nil || p.ExpiredBy(c.now()) {
			return true
		}
		_, _, refusal := c.cards.Panel(p, intent.OnBehalfOf).Approve(p.Seated(), who.Reviewer)
		return refusal != nil
	})
	home := Home{Heading: card.HomeHeading(len(waiting), more)}
	for _, p := range waiting[:min(len(waiting), homeCards)] {
		home.Cards = append(home.Cards, c.private(c.cards.Proposal(p, c.now()), p, viewer.Platform))
	}
	return home
}
