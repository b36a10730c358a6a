package query

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const historyPage = 25

// History searches what the viewer's groups own or were asked about.
func (r *Reader) History(ctx context.Context, viewer policy.Account, query bot.HistoryQuery) (bot.History, error) {
	return engine.Under(r.Policies, func(snap *engine.Snapshot) (bot.History, error) {
		who := snap.Directory.Viewer(ctx, viewer)
		found, err := r.search(ctx, snap, who, query)
		history := bot.History{
			Next: found.Next, Caveat: card.SearchCaveat(found),
			Groups: groupsToFilterBy(snap, who), GroupsUnknown: snap.Access.MayMissSome(who),
		}
		for _, p := range found.Proposals {
			history.Cards = append(history.Cards, snap.Pages.Listing(p, snap.Now()))
		}
		return history, err
	})
}

func (r *Reader) search(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, query bot.HistoryQuery,
) (store.Found, error) {
	if len(who.Groups) == 0 {
		return store.Found{}, nil
	}
	if id, ok := policy.ParseID(query.Text); ok {
		p, err := snap.Records.Load(ctx, id)
		switch {
		case err == nil && snap.Access.MaySee(who, p):
			return store.Found{Proposals: []store.Proposal{p}}, nil
		case err != nil && !errors.Is(err, bot.ErrNotFound):
			return store.Found{}, err
		}
	}

	search := store.Search{
		Filter:     snap.Access.VisibleTo(who),
		Group:      query.Group,
		Text:       policy.NewSearch(query.Text),
		InAction:   policy.NewSearch(query.Action),
		InAgent:    policy.NewSearch(query.Agent),
		Overridden: query.Overridden,
		From:       query.From,
		Until:      query.Until,
		Before:     query.Before,
		Limit:      historyPage,
		Redact:     snap.Pages.Redact,
	}
	search.State = query.State
	if query.Person != "" {
		search.DecidedBy = snap.Policy.PeopleCalled(query.Person)
	}
	return r.Store.Search(ctx, search)
}
