package sweep

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

const pruneEvery = 24 * time.Hour

// prunedKey holds when pruning last began, in Unix milliseconds.
var prunedKey = store.NewTallyKey("pruned")

// prune has one replica a day delete the counters and keys that the policy can no longer look back to.
func (s *Sweeper) prune(ctx context.Context, snap *engine.Snapshot) error {
	now := snap.Now()
	last, err := s.Store.Tally(ctx, prunedKey)
	if err != nil || now.Sub(time.UnixMilli(int64(last))) < pruneEvery {
		return err
	}
	var first bool
	err = snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		first = tx.Tally(prunedKey) == last
		if first {
			tx.Count(prunedKey, int(now.UnixMilli())-last)
		}
	})
	if err != nil || !first {
		return err
	}
	return s.Store.Prune(ctx, now.Add(-snap.Policy.Memory()))
}
