package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	watchEvery = 2 * time.Minute
	// watchReach is how many waiting proposals one round looks at. A longer backlog takes several.
	watchReach = 2000
)

// WatchForDeleted brings back waiting cards that someone has deleted, until ctx ends. No platform reports that
// over every transport, so it reads each channel that has a waiting card.
func (d *Deliverer) WatchForDeleted(ctx context.Context) {
	ticker := d.Clock.NewTicker(watchEvery)
	defer ticker.Stop()
	var after store.Position
	for {
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
			return
		}
		err := d.Policies.Do(func(snap *engine.Snapshot) (err error) {
			after, err = d.lookForCards(ctx, snap, after)
			return err
		})
		if err != nil && ctx.Err() == nil {
			d.Log.Warn("deleted cards could not be looked for", "error", err)
		}
	}
}

// expectedCards are those that a channel should hold, and the time that they span.
type expectedCards struct {
	ids    []policy.ID
	posted bot.Period
}

// lookForCards makes one round, and returns where the next one starts.
func (d *Deliverer) lookForCards(
	ctx context.Context, snap *engine.Snapshot, after store.Position,
) (next store.Position, err error) {
	channels := map[policy.Channel]*expectedCards{}
	began := snap.Now()
	seen := 0
	for page, readErr := range engine.UnfinishedPages(ctx, d.Store, store.Filter{State: store.Pending}, after) {
		err = readErr
		for _, p := range page.Proposals {
			d.expectCards(channels, p, began)
		}
		seen += len(page.Proposals)
		if seen >= watchReach {
			next = page.End
			break
		}
	}
	for channel, expected := range channels {
		err = errors.Join(err, d.lookIn(ctx, snap, channel, expected))
	}
	return next, err
}

func (d *Deliverer) expectCards(channels map[policy.Channel]*expectedCards, p store.Proposal, now time.Time) {
	for _, c := range p.Cards {
		if c.MessageID == "" || c.Queued || lifecycle.ExpiredBy(p, now) || d.Chats[c.Channel.Platform()] == nil {
			continue
		}
		expected := channels[c.Channel]
		if expected == nil {
			expected = &expectedCards{posted: bot.Period{From: p.CreatedAt, To: now.Add(-time.Second)}}
			channels[c.Channel] = expected
		}
		expected.ids = append(expected.ids, p.ID)
		if p.CreatedAt.Before(expected.posted.From) {
			expected.posted.From = p.CreatedAt
		}
	}
}

// lookIn only redraws a card that it cannot find. The card is posted again if the platform then says that the
// message is gone, so a history that cannot be read doubles nothing.
func (d *Deliverer) lookIn(
	ctx context.Context, snap *engine.Snapshot, channel policy.Channel, expected *expectedCards,
) error {
	ctx, cancel := context.WithTimeout(ctx, watchEvery/2)
	defer cancel()
	for _, id := range expected.ids {
		messageID, err := d.Chats[channel.Platform()].Find(ctx, channel, string(id), expected.posted)
		if err == nil && messageID == "" {
			missed := lifecycle.CardMissed{Channel: channel}
			_, err = snap.Records.Update(ctx, id, func(tx *engine.Tx) { tx.Apply(missed) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
