package sweep

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

const pruneEvery = 24 * time.Hour

// prunedCursor holds when pruning last began.
const prunedCursor store.TimeCursor = "pruned"

// prune has one replica a day delete the counters and keys that the policy can no longer look back to.
func (s *Sweeper) prune(ctx context.Context, snap *engine.Snapshot) error {
	now := snap.Now()
	last, err := s.Store.Time(ctx, prunedCursor)
	if err != nil || now.Sub(last) < pruneEvery {
		return err
	}
	var first bool
	err = snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		first = tx.Time(prunedCursor).Equal(last)
		if first {
			tx.Put(prunedCursor.Set(now))
		}
	})
	if err != nil || !first {
		return err
	}
	return s.Store.Prune(ctx, now.Add(-snap.Policy.Memory()))
}

// pruneSessions runs at each sweep, so that a subject is not kept for longer than its session needs it.
func (s *Sweeper) pruneSessions(ctx context.Context, snap *engine.Snapshot) error {
	return s.Store.PruneAgentSessions(ctx, snap.Now())
}
