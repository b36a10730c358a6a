package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// recheckKept bounds the wait of a proposal that retention passed over, since the setting may be shortened.
const recheckKept = time.Hour

// retainedCursor holds the Seq up to which retention has seen every proposal. Following the order of arrival
// spares each new proposal an index entry.
const retainedCursor store.SeqCursor = "retained"

// eraseOld erases the content of proposals that have been finished for longer than the retention.
func (s *Sweeper) eraseOld(ctx context.Context, snap *engine.Snapshot) error {
	if s.Retention == 0 {
		return nil
	}
	return errors.Join(s.visitArrivals(ctx, snap), s.revisitKept(ctx, snap), s.Store.DropOldPages(ctx))
}

func (s *Sweeper) visitArrivals(ctx context.Context, snap *engine.Snapshot) error {
	// A first page of one keeps the sweep cheap while nothing is due.
	for size := 1; ; size = min(2*size, engine.Parallelism) {
		seen, err := s.Store.Seq(ctx, retainedCursor)
		if err != nil {
			return err
		}
		page, err := s.Store.ArrivedAfter(ctx, seen, size)
		if err != nil {
			return err
		}
		old := make([]bool, len(page))
		err = engine.InParallel(page, func(a store.Arrival) (err error) {
			old[slices.Index(page, a)], err = s.visit(ctx, snap, a.ID)
			return err
		})
		if young := slices.Index(old, false); young >= 0 {
			page = page[:young]
		}
		if len(page) > 0 {
			err = errors.Join(err, markRetained(ctx, snap, page[len(page)-1].Seq))
		}
		if err != nil || len(page) < size {
			return err
		}
	}
}

func markRetained(ctx context.Context, snap *engine.Snapshot, seq int64) error {
	return snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		tx.Put(retainedCursor.Set(max(seq, tx.Seq(retainedCursor))))
	})
}

func (s *Sweeper) revisitKept(ctx context.Context, snap *engine.Snapshot) error {
	now := snap.Now()
	for {
		ids, err := s.Store.ToErase(ctx, now, engine.Parallelism)
		if err != nil {
			return err
		}
		err = engine.InParallel(ids, func(id policy.ID) error {
			_, err := s.visit(ctx, snap, id)
			return err
		})
		if err != nil || len(ids) < engine.Parallelism {
			return err
		}
	}
}

// visit erases the proposal, or notes when to come back. It reports false for one that is too young for either.
func (s *Sweeper) visit(ctx context.Context, snap *engine.Snapshot, id policy.ID) (old bool, err error) {
	var requester *policy.Principal
	p, err := snap.Records.Update(ctx, id, func(tx *engine.Tx) {
		due := tx.ChangedAt.Add(s.Retention)
		soon := tx.Now.Add(recheckKept)
		young := tx.EraseAt.IsZero() && tx.Now.Sub(tx.CreatedAt) < s.Retention
		switch {
		case tx.Erased() || young:
		case stillNeeded(tx.Proposal, tx.Now) || due.After(soon):
			tx.Apply(lifecycle.RetentionDeferred{Until: soon})
		case due.After(tx.Now):
			tx.Apply(lifecycle.RetentionDeferred{Until: due})
		case requester == nil:
			tx.PrepareFirst(func(context.Context) error {
				requester = new(tx.Requester())
				return nil
			})
		default:
			tx.Apply(lifecycle.Erased{Requester: *requester})
		}
	})
	if errors.Is(err, store.ErrDamaged) { // it must not keep every later one from being erased
		s.Log.Error("a proposal could not be erased", "proposal", id, "error", err)
		return true, nil
	}
	return p.Erased() || !p.EraseAt.IsZero(), err
}

// stillNeeded reports whether a person, or a guard against repeating it, has yet to read the proposal.
func stillNeeded(p store.Proposal, now time.Time) bool {
	coolingDown := engine.StartsCooldown(p) && now.Before(p.Plan.Cooldown.From(p.ChangedAt))
	return !p.Done() || lifecycle.Unsettled(p) || p.UnderReview() || coolingDown
}
