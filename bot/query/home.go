package query

import (
	"context"
	"slices"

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
	waiting, err := r.approvableBy(ctx, snap, who)
	if err != nil {
		r.Log.Error("a home page could not be made", "error", err)
		const text = "Countersign cannot read its records just now. Open this again in a moment."
		return bot.Home{Heading: card.HomeRefusal(text)}
	}

	home := bot.Home{Heading: card.HomeHeading(waiting.proposals, waiting.more), Cards: waiting.cards}
	if who.LookupErr != nil {
		home.Heading = home.Heading.Incomplete()
	}
	return home
}

// approvable is what one person could approve.
type approvable struct {
	cards     []card.Card // of the first few
	proposals int
	more      bool // set if some were left unread
}

// approvableBy reads on until it has enough to fill the tab.
func (r *Reader) approvableBy(ctx context.Context, snap *engine.Snapshot, who engine.Person) (approvable, error) {
	filter := store.Filter{State: store.Pending, Groups: slices.Concat(who.Groups, who.Borrowed())}
	folder := snap.Views.NewFolder(who)
	var found approvable
	pages := 0
	for page, err := range engine.UnfinishedPages(ctx, r.Store, filter, store.Position{}) {
		if err != nil {
			return approvable{}, err
		}
		for _, p := range page.Proposals {
			if !snap.Access.MayApprove(who, p, snap.Now()) {
				continue
			}
			found.proposals++
			if len(found.cards) == homeCards { // it is only counted
				continue
			}
			shared, folded, err := folder.Fold(ctx, p)
			switch {
			case err != nil:
				return approvable{}, err
			case !folded:
				found.cards = append(found.cards, snap.Views.Private(snap.Cards.Proposal(p, snap.Now()), p.Cards, who))
			case shared != nil:
				pointer := snap.Cards.SharedPointer(shared.SharedCard, shared.Proposals, snap.Now())
				found.cards = append(found.cards, pointer)
			}
		}
		pages++
		if len(found.cards) == homeCards || pages == homePages {
			found.more = page.More
			break
		}
	}
	return found, nil
}
