package bot

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/store"
)

const week = 7 * measure.Day

// digestKey holds when the week that has yet to be digested began.
const digestKey store.TimeCursor = "digested"

// postDigest tells oversight of the last whole week. Weeks are counted from the first audit entry.
func (c *core) postDigest(ctx context.Context) error {
	channels := c.Policy.Channels(c.Policy.Oversight)
	if len(channels) == 0 {
		return nil
	}
	began, err := c.Store.Time(ctx, digestKey)
	if err != nil {
		return err
	} else if began.IsZero() {
		return c.beginFirstWeek(ctx)
	}
	now := c.now()
	end := began.Add(now.Sub(began).Truncate(week))
	if !end.After(began) {
		return nil
	}
	notice, err := measure.Digest(ctx, c.Store.MeasureSource(), measure.Period{From: end.Add(-week), To: end}, now)
	if err != nil {
		return err
	}
	var posts []store.Job
	if notice.Text != "" {
		posts = announcement(store.Entry{At: now}, notice, channels).Jobs
	}
	return c.beginWeek(ctx, began, end, posts)
}

func (c *core) beginFirstWeek(ctx context.Context) error {
	first, err := c.Store.MeasureSource().EntriesAfter(ctx, 0, 1)
	if err != nil || len(first) == 0 {
		return err
	}
	return c.beginWeek(ctx, time.Time{}, first[0].At, nil)
}

// beginWeek moves the mark and queues the posts, unless another replica has moved it first.
func (c *core) beginWeek(ctx context.Context, mark, at time.Time, posts []store.Job) error {
	return c.Store.Write(ctx, store.Needs{}, func(view *store.View) (store.Change, error) {
		if current, err := view.Time(digestKey); err != nil || !current.Equal(mark) {
			return store.Change{}, err
		}
		return store.Change{Markers: []store.Marker{digestKey.Set(at)}, Jobs: posts}, nil
	})
}
