package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// recheckKept bounds the wait of a proposal that retention passed over, since the setting may be shortened.
const recheckKept = time.Hour

// retainedKey holds the Seq up to which retention has seen every proposal. Following the order of arrival
// spares each new proposal an index entry.
const retainedKey store.SeqCursor = "retained"

// eraser erases the content of proposals that have been finished for longer than the retention.
type eraser struct{ *core }

func (c *core) eraseOld(ctx context.Context) error {
	if c.Retention == 0 {
		return nil
	}
	return errors.Join(eraser{c}.visitArrivals(ctx), eraser{c}.revisitKept(ctx), c.Store.DropOldPages(ctx))
}

func (r eraser) visitArrivals(ctx context.Context) error {
	// A first page of one keeps the sweep cheap while nothing is due.
	for size := 1; ; size = min(2*size, sweepWidth) {
		seen, err := r.Store.Seq(ctx, retainedKey)
		if err != nil {
			return err
		}
		page, err := r.Store.ArrivedAfter(ctx, seen, size)
		if err != nil {
			return err
		}
		old := make([]bool, len(page))
		err = sideBySide(page, func(a store.Arrival) (err error) {
			old[slices.Index(page, a)], err = r.visit(ctx, a.ID)
			return err
		})
		if young := slices.Index(old, false); young >= 0 {
			page = page[:young]
		}
		if len(page) > 0 {
			err = errors.Join(err, r.advance(ctx, page[len(page)-1].Seq))
		}
		if err != nil || len(page) < size {
			return err
		}
	}
}

func (r eraser) advance(ctx context.Context, seq int64) error {
	return r.Store.Write(ctx, store.Needs{}, func(view *store.View) (store.Change, error) {
		seen, err := view.Seq(retainedKey)
		return store.Change{Markers: []store.Marker{retainedKey.Set(max(seen, seq))}}, err
	})
}

func (r eraser) revisitKept(ctx context.Context) error {
	for now := r.now(); ; {
		ids, err := r.Store.ToErase(ctx, now, sweepWidth)
		if err == nil {
			err = sideBySide(ids, func(id policy.ID) error {
				_, err := r.visit(ctx, id)
				return err
			})
		}
		if err != nil || len(ids) < sweepWidth {
			return err
		}
	}
}

// visit erases the proposal, or notes when to come back. It reports false for one that is too young for either.
func (r eraser) visit(ctx context.Context, id policy.ID) (old bool, err error) {
	var requester *policy.Principal
	p, err := r.edit(ctx, id, func(e *edit) {
		due, soon := e.ChangedAt.Add(r.Retention), e.now.Add(recheckKept)
		switch {
		case e.Erased(), e.EraseAt.IsZero() && e.now.Sub(e.CreatedAt) < r.Retention:
		case stillNeeded(e.Proposal, e.now) || due.After(soon):
			e.apply(lifecycle.Kept{Until: soon})
		case due.After(e.now):
			e.apply(lifecycle.Kept{Until: due})
		default:
			if requester == nil {
				e.prepareFirst(func(context.Context) error {
					requester = new(e.Requester())
					return nil
				})
				return
			}
			e.apply(lifecycle.Erased{Requester: *requester})
		}
	})
	if errors.Is(err, store.ErrDamaged) { // it must not keep every later one from being erased
		r.Log.Error("a proposal could not be erased", "proposal", id, "error", err)
		return true, nil
	}
	return p.Erased() || !p.EraseAt.IsZero(), err
}

// stillNeeded reports whether a person, or a guard against repeating it, has yet to read the proposal.
func stillNeeded(p store.Proposal, now time.Time) bool {
	coolingDown := startsCooldown(p) && now.Before(p.Plan.Cooldown.From(p.ChangedAt))
	return !p.Done() || p.State == store.Indeterminate || p.UnderReview() || coolingDown
}
