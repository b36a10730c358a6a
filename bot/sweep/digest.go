package sweep

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/store"
)

const week = 7 * measure.Day

// digestCursor holds when the week that has yet to be digested began.
const digestCursor store.TimeCursor = "digested"

// postDigest tells oversight of the last whole week. Weeks are counted from the first audit entry.
func (s *Sweeper) postDigest(ctx context.Context, snap *engine.Snapshot) error {
	channels := snap.Policy.Channels(snap.Policy.Oversight)
	if len(channels) == 0 {
		return nil
	}
	began, err := s.Store.Time(ctx, digestCursor)
	if err != nil {
		return err
	}
	if began.IsZero() {
		return s.beginFirstWeek(ctx, snap)
	}

	now := snap.Now()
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
	return beginWeek(ctx, snap, began, end, posts)
}

func (s *Sweeper) beginFirstWeek(ctx context.Context, snap *engine.Snapshot) error {
	first, err := s.Store.MeasureSource().EntriesAfter(ctx, 0, 1)
	if err != nil || len(first) == 0 {
		return err
	}
	return beginWeek(ctx, snap, time.Time{}, first[0].At, nil)
}

// beginWeek moves the cursor and queues the posts, unless another replica has moved it first.
func beginWeek(ctx context.Context, snap *engine.Snapshot, from, to time.Time, posts []store.Job) error {
	return snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		if tx.Time(digestCursor).Equal(from) {
			tx.Put(digestCursor.Set(to))
			tx.Change.Jobs = posts
		}
	})
}
