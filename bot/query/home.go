package query

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	homePages = 25 // of the backlog, read at most
	homeCards = 10
)

// Home returns the proposals that the viewer could approve right now, the soonest to expire first.
func (r *Reader) Home(ctx context.Context, viewer policy.Account) bot.Home {
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	if refusal := snap.Access.CheckMember(who); refusal != nil {
		return bot.Home{Heading: card.HomeRefusal(refusal.Text)}
	}
	waiting, more, err := r.approvableBy(ctx, snap, who)
	if err != nil {
		r.Log.Error("a home page could not be made", "error", err)
		const text = "Countersign cannot read its records just now. Open this again in a moment."
		return bot.Home{Heading: card.HomeRefusal(text)}
	}

	home := bot.Home{Heading: card.HomeHeading(len(waiting), more)}
	if who.LookupErr != nil {
		home.Heading = home.Heading.Incomplete()
	}
	for _, p := range waiting[:min(len(waiting), homeCards)] {
		home.Cards = append(home.Cards, snap.Views.Private(snap.Cards.Proposal(p, snap.Now()), p.Cards, who))
	}
	return home
}

// approvableBy reads on until it has enough to fill the tab, and reports whether it left any unread.
func (r *Reader) approvableBy(
	ctx context.Context, snap *engine.Snapshot, who engine.Person,
) (found []store.Proposal, more bool, _ error) {
	filter := store.Filter{State: store.Pending, Groups: who.Groups}
	pages := 0
	for page, err := range engine.UnfinishedPages(ctx, r.Store, filter, store.Position{}) {
		if err != nil {
			return nil, false, err
		}
		for _, p := range page.Proposals {
			if !snap.Access.MayApprove(who, p, snap.Now()) {
				continue
			}
			if len(found) >= homeCards { // it is only counted
				p = p.Outline()
			}
			found = append(found, p)
		}
		pages++
		if len(found) >= homeCards || pages == homePages {
			return found, page.More, nil
		}
	}
	return found, false, nil
}
