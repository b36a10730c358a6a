package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// maxOpenRead and maxDoneRead bound the proposals that one list reads to get past batches.
	maxOpenRead = 5000
	maxDoneRead = 500
)

// List is a stretch of the open proposals, in which those that share a card stand as one entry.
type List struct {
	Entries []Entry
	// More is set unless the list is known to end here, and End is where it goes on.
	More bool
	End  store.Position
}

// Entry is a proposal in a list, or a card that several share.
type Entry struct {
	card.Listed
	// Selectable is the zero value unless the proposal could be selected with others.
	Selectable Selectable
}

// Open lists what is open for the viewer's groups, the soonest due first. A shared card stands in the place of its
// first open proposal.
func (v *Views) Open(
	ctx context.Context, viewer Person, after store.Position, limit int, cards card.Builder,
) (List, error) {
	list := List{End: after}
	folder := v.NewFolder(viewer)
	isOnEarlierPage := func(p store.Proposal) bool {
		return !p.Done() && cmp.Or(p.DueAt.Compare(after.DueAt), cmp.Compare(p.ID, after.ID)) <= 0
	}

	read := 0
	for size := limit + 1; read < maxOpenRead; size = policy.MaxBatch {
		wanted := read + size
		for p, err := range v.store.Unfinished(ctx, v.access.VisibleTo(viewer), list.End, size) {
			if err != nil {
				return List{}, err
			}
			shared, folded, err := folder.Fold(ctx, p)
			switch {
			case err != nil:
				return List{}, err
			case folded && (shared == nil || slices.ContainsFunc(shared.Proposals, isOnEarlierPage)):
			case len(list.Entries) == limit:
				list.More = true
				return list, nil
			default:
				list.Entries = append(list.Entries, v.entry(p, shared, cards))
			}
			list.End = p.Position()
			read++
		}
		if read < wanted {
			return list, nil
		}
	}
	list.More = true
	return list, nil
}

// entry is that of the shared card, unless that is nil.
func (v *Views) entry(p store.Proposal, shared *Shared, cards card.Builder) Entry {
	now := now(v.records.clock)
	if shared != nil {
		return Entry{Listed: cards.ListedShared(shared.SharedCard, shared.Proposals, now)}
	}
	return Entry{Listed: cards.Listed(p, now), Selectable: v.Selectable(p)}
}

// Recent summarises the latest proposals that are over. A shared card stands for its own, once all of them are.
func (v *Views) Recent(ctx context.Context, viewer Person, limit int, cards card.Builder) ([]card.Card, error) {
	filter := v.access.VisibleTo(viewer)
	filter.Done = true
	folder := v.NewFolder(viewer)
	var recent []card.Card
	var before int64
	for read, size := 0, limit; read < maxDoneRead; size = policy.MaxBatch {
		page, err := v.store.NewestPage(ctx, filter, before, size)
		if err != nil {
			return nil, err
		}
		for _, p := range page.Proposals {
			shared, folded, err := folder.Fold(ctx, p)
			if err != nil {
				return nil, err
			}
			if !folded || (shared != nil && shared.Open == 0) {
				recent = append(recent, v.entry(p, shared, cards).Summary)
			}
			if len(recent) == limit {
				return recent, nil
			}
			before = p.Seq
		}
		if !page.More {
			break
		}
		read += len(page.Proposals)
	}
	return recent, nil
}

// Folder lets a shared card stand for its proposals in one person's list.
type Folder struct {
	views  *Views
	viewer Person
	// visible says, of each card that has been met, whether the viewer may see it.
	visible map[policy.ID]bool
}

// NewFolder returns a folder for one list.
func (v *Views) NewFolder(viewer Person) Folder { return Folder{v, viewer, map[policy.ID]bool{}} }

// Fold reports whether a shared card stands for the proposal, and returns that card the first time that it does.
// A card that the viewer may not see stands for nothing, so that they still find their own part of it.
func (f Folder) Fold(ctx context.Context, p store.Proposal) (first *Shared, folded bool, err error) {
	if visible, met := f.visible[p.SharedCard]; met || p.SharedCard == "" {
		return nil, visible, nil
	}
	shared, err := f.views.records.LoadShared(ctx, p.SharedCard)
	if err != nil {
		return nil, false, err
	}
	f.visible[shared.ID] = f.views.maySeeAll(f.viewer, shared.Proposals)
	if !f.visible[shared.ID] {
		return nil, false, nil
	}
	return &shared, true, nil
}

func (v *Views) maySeeAll(viewer Person, proposals []store.Proposal) bool {
	return !slices.ContainsFunc(proposals, func(p store.Proposal) bool { return !v.access.MaySee(viewer, p) })
}
