package sweep

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/store"
)

const week = 7 * measure.Day

// digestKey holds when the week that has yet to be digested began, in Unix milliseconds.
var digestKey = store.NewTallyKey("digested")

// postDigest tells oversight of the last whole week. Weeks are counted from the first audit entry.
func (s *Sweeper) postDigest(ctx context.Context, snap *engine.Snapshot) error {
	channels := snap.Policy.Channels(snap.Policy.Oversight)
	if len(channels) == 0 {
		return nil
	}
	mark, err := s.Store.Tally(ctx, digestKey)
	if err != nil {
		return err
	}
	if mark == 0 {
		return s.beginFirstWeek(ctx, snap)
	}

	now := snap.Now()
	began := time.UnixMilli(int64(mark))
	end := began.Add(now.Sub(began).Truncate(week))
	if !end.After(began) {
		return nil
	}
	notice, err := measure.Digest(ctx, s.Store.MeasureSource(), measure.Period{From: end.Add(-week), To: end}, now)
	if err != nil {
		return err
	}
	var posts []store.Job
	if notice.Text != "" {
		posts = engine.Announcement(store.Entry{At: now}, notice, channels).Jobs
	}
	return beginWeek(ctx, snap, mark, end, posts)
}

func (s *Sweeper) beginFirstWeek(ctx context.Context, snap *engine.Snapshot) error {
	first, err := s.Store.MeasureSource().EntriesAfter(ctx, 0, 1)
	if err != nil || len(first) == 0 {
		return err
	}
	return beginWeek(ctx, snap, 0, first[0].At, nil)
}

// beginWeek moves the mark and queues the posts, unless another replica has moved it first.
func beginWeek(ctx context.Context, snap *engine.Snapshot, mark int, at time.Time, posts []store.Job) error {
	return snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		if tx.Tally(digestKey) == mark {
			tx.Count(digestKey, int(at.UnixMilli())-mark)
			tx.Change.Jobs = posts
		}
	})
}
