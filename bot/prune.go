package bot

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/store"
)

const pruneEvery = 24 * time.Hour

// prunedKey holds when pruning last began.
const prunedKey store.TimeCursor = "pruned"

// prune has one replica a day delete the counters and keys that the policy can no longer look back to.
func (c *core) prune(ctx context.Context) error {
	now := c.now()
	last, err := c.Store.Time(ctx, prunedKey)
	if err != nil || now.Sub(last) < pruneEvery {
		return err
	}
	var first bool
	err = c.Store.Write(ctx, store.Needs{}, func(view *store.View) (store.Change, error) {
		current, err := view.Time(prunedKey)
		first = current.Equal(last)
		if err != nil || !first {
			return store.Change{}, err
		}
		return store.Change{Markers: []store.Marker{prunedKey.Set(now)}}, nil
	})
	if err != nil || !first {
		return err
	}
	return c.Store.Prune(ctx, now.Add(-c.Policy.Memory()))
}
