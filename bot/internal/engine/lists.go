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
	// Refusal is why the viewer cannot approve it, if it is waiting and they cannot.
	Refusal *policy.Refusal
	// End is where the list goes on after this entry.
	End store.Position
}

// OpenQuery asks for a stretch of the open proposals.
type OpenQuery struct {
	// Filter must keep only what the viewer may see.
	Filter store.Filter
	After  store.Position
	Limit  int
	Part   Part
	// MaxSkipped ends the list early, once so many entries were found to belong to the other part.
	MaxSkipped int
}

// Part picks entries by whether the viewer can approve them.
type Part int

// The parts.
const (
	Whole Part = iota
	Approvable
	Unapprovable
)

func (part Part) holds(approvable bool) bool {
	return part == Whole || approvable == (part == Approvable)
}

// Open lists what is open, the soonest due first. A shared card stands in the place of its first open proposal.
func (v *Views) Open(ctx context.Context, viewer Person, query OpenQuery, cards card.Builder) (List, error) {
	list := List{End: query.After}
	folder := v.NewFolder(viewer)
	read, skipped := 0, 0
	for size := query.Limit + 1; read < maxOpenRead; size = policy.MaxBatch {
		wanted := read + size
		for p, err := range v.store.Unfinished(ctx, query.Filter, list.End, size) {
			if err != nil {
				return List{}, err
			}
			shared, folded, err := folder.Fold(ctx, p)
			if err != nil {
				return List{}, err
			}
			if !folded || (shared != nil && !query.hasPassed(*shared, p)) {
				refusal := v.checkApprove(viewer, p, shared)
				belongs := query.Part.holds(refusal == nil)
				if (belongs && len(list.Entries) == query.Limit) || (!belongs && skipped == query.MaxSkipped) {
					list.More = true
					return list, nil
				}
				if belongs {
					list.Entries = append(list.Entries, v.entry(p, shared, cards).refused(refusal))
				} else {
					skipped++
				}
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

// hasPassed reports whether the card, which was met at that proposal, was on an earlier page.
func (q OpenQuery) hasPassed(shared Shared, met store.Proposal) bool {
	return slices.ContainsFunc(shared.Proposals, func(p store.Proposal) bool {
		listed := !p.Done() && (q.Filter.Actions == nil || p.Action == met.Action)
		return listed && cmp.Or(p.DueAt.Compare(q.After.DueAt), cmp.Compare(p.ID, q.After.ID)) <= 0
	})
}

// checkApprove is for the shared card, unless that is nil.
func (v *Views) checkApprove(viewer Person, p store.Proposal, shared *Shared) *policy.Refusal {
	proposals := []store.Proposal{p}
	if shared != nil {
		proposals = shared.Proposals
	}
	if !slices.ContainsFunc(proposals, v.Waits) {
		return errNotWaiting
	}
	return v.access.CheckPress(viewer, card.Approve, proposals, nil)
}

// entry is that of the shared card, unless that is nil.
func (v *Views) entry(p store.Proposal, shared *Shared, cards card.Builder) Entry {
	now := now(v.records.clock)
	if shared != nil {
		return Entry{Listed: cards.ListedShared(shared.SharedCard, shared.Proposals, now), End: p.Position()}
	}
	return Entry{Listed: cards.Listed(p, now), Selectable: v.Selectable(p), End: p.Position()}
}

func (e Entry) refused(refusal *policy.Refusal) Entry {
	if refusal != errNotWaiting { // its status says that
		e.Refusal = refusal
	}
	return e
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
