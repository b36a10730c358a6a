package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	homePages = 25
	homeCards = 10
)

// Home returns the proposals that the viewer could approve right now, the soonest to expire first.
func (r *Reviews) Home(ctx context.Context, viewer policy.Account) Home {
	c := r.snapshots.current()
	who := c.vouch(ctx, viewer, false, c.Policy.GroupNames())
	if len(who.Groups) == 0 {
		return Home{Heading: card.HomeRefusal(who.explain(errInNoGroup).Text)}
	}
	waiting, more, err := c.approvableBy(ctx, who)
	if err != nil {
		c.Log.Error("a home page could not be made", "error", err)
		return Home{Heading: card.HomeRefusal("Countersign cannot read its records just now. Open this again in a moment.")}
	}
	home := Home{Heading: card.HomeHeading(len(waiting), more)}
	if who.doubt != nil {
		home.Heading = home.Heading.Incomplete()
	}
	for _, p := range waiting[:min(len(waiting), homeCards)] {
		home.Cards = append(home.Cards, c.private(c.cards.Proposal(p, c.now()), p, who))
	}
	return home
}

// approvableBy reads on until it has a page's worth, and reports whether it left any unread.
func (c *core) approvableBy(ctx context.Context, who person) (found []store.Proposal, more bool, err error) {
	var after store.Position
	for range homePages {
		page, err := c.Store.UnfinishedPage(ctx, store.Filter{State: store.Pending, Groups: who.Groups}, after, sweepBatch)
		if err != nil {
			return nil, false, err
		}
		for _, p := range page.Proposals {
			if !c.couldApprove(who, p) {
				continue
			}
			if len(found) >= homeCards { // it is only counted
				p = p.Outline()
			}
			found = append(found, p)
		}
		after = page.End
		more = page.More
		if !more || len(found) >= homeCards {
			break
		}
	}
	return found, more, nil
}

func (c *core) couldApprove(who person, p store.Proposal) bool {
	intent, err := p.Thaw()
	if err != nil || lifecycle.ExpiredBy(p, c.now()) {
		return false
	}
	_, _, refusal := c.cards.Panel(p, intent.OnBehalfOf).Approve(p.Seated(), who.Reviewer)
	return refusal == nil
}
