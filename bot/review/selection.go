package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Select puts alike proposals on a new shared card, and returns its id. It decides nothing, and the proposals keep
// their own cards.
func (h *Handler) Select(ctx context.Context, viewer policy.Account, ids []policy.ID) (policy.ID, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	if len(ids) < 2 {
		return "", badSelection("Select at least two proposals. To decide just one, open it from the inbox.")
	}
	ctx = engine.ForPerson(ctx)
	return engine.Under(h.Policies, func(snap *engine.Snapshot) (policy.ID, error) {
		selected, err := loadAlike(ctx, snap, snap.Directory.Viewer(ctx, viewer), ids)
		if err != nil {
			return "", err
		}
		// A shared card shows its last item's use of the limits, which must include that of the others.
		slices.SortFunc(selected, func(a, b store.Proposal) int { return cmp.Compare(a.Seq, b.Seq) })
		shared := store.SharedCard{ID: policy.NewID()}
		for _, p := range selected {
			shared.Items = append(shared.Items, p.ID)
		}
		return shared.ID, snap.Records.Write(ctx, store.Needs{}, func(*store.View) (store.Change, error) {
			return store.Change{SharedCards: []store.SharedCard{shared}}, nil
		})
	})
}

// loadAlike returns the proposals if the viewer may see each, and they could have shared a card.
func loadAlike(
	ctx context.Context, snap *engine.Snapshot, viewer engine.Person, ids []policy.ID,
) (alike []store.Proposal, _ error) {
	var likeness policy.Likeness
	size := 0
	for _, id := range ids {
		p, err := snap.Views.Proposal(ctx, viewer, id)
		if err != nil {
			return nil, err
		}
		item := snap.Views.Selectable(p)
		likeness = cmp.Or(likeness, item.Likeness)
		size += item.Size
		switch {
		case !snap.Views.Waits(p):
			return nil, badSelection("Proposal %s is no longer waiting. Open the inbox and select again.", id)
		case p.SharedCard != "":
			return nil, badSelection("Proposal %s already shares the card %s. Decide it there.", id, p.SharedCard)
		case item.Likeness.Max == 0:
			return nil, badSelection("Proposal %s must be decided by itself. Select the others without it.", id)
		case item.Likeness != likeness:
			return nil, badSelection("Proposals %s and %s are not alike. They must have the same agent, action and "+
				"reviewers, and differ only in the arguments that the policy lets vary.", ids[0], id)
		case len(ids) > likeness.Max:
			return nil, badSelection("One card takes at most %d of these proposals. Select fewer.", likeness.Max)
		case size > card.MaxSharedSize:
			return nil, badSelection("These proposals are too large for one card. Select fewer.")
		}
		alike = append(alike, p)
	}
	return alike, nil
}

func badSelection(format string, args ...any) error {
	return &bot.SelectionError{Text: fmt.Sprintf(format, args...)}
}
