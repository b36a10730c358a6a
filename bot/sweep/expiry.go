package sweep

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

// expire ends stale proposals, and gives up on attempts whose worker is gone.
func (s *Sweeper) expire(ctx context.Context, snap *engine.Snapshot) error {
	now := snap.Now()
	var after store.Position
	for {
		due, err := s.Store.Due(ctx, now, after, engine.PageSize)
		if err != nil || len(due) == 0 {
			return err
		}
		err = engine.InParallel(due, func(at store.Position) error {
			_, err := snap.Records.Update(ctx, at.ID, func(*engine.Tx) {}) // every update applies the clock
			return err
		})
		if errors.Is(err, engine.ErrStale) {
			return err
		}
		if err != nil {
			s.Log.Error("a proposal could not be swept", "error", err)
		}
		after = due[len(due)-1]
	}
}
