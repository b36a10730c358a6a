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
	about  []subject
	posted bot.Period
}

// lookForCards makes one round, and returns where the next one starts.
func (d *Deliverer) lookForCards(
	ctx context.Context, snap *engine.Snapshot, after store.Position,
) (next store.Position, err error) {
	channels := map[policy.Channel]*expectedCards{}
	began := snap.Now()
	seen := 0
	seenShared := map[policy.ID]bool{}
	for page, readErr := range engine.UnfinishedPages(ctx, d.Store, store.Filter{State: store.Pending}, after) {
		err = errors.Join(err, readErr)
		for _, p := range page.Proposals {
			switch {
			case lifecycle.ExpiredBy(p, began) || seenShared[p.SharedCard]:
			case p.SharedCard == "":
				d.expectCards(channels, ownCard(p), began)
			default:
				seenShared[p.SharedCard] = true
				shared, sharedErr := d.Store.SharedCard(ctx, p.SharedCard)
				err = errors.Join(err, sharedErr)
				d.expectCards(channels, sharedCard(shared, p), began)
			}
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

func (d *Deliverer) expectCards(channels map[policy.Channel]*expectedCards, about subject, now time.Time) {
	about.proposals[0] = about.proposals[0].Outline() // a round holds many
	for _, c := range about.cards {
		if c.MessageID == "" || c.Queued || d.Chats[c.Channel.Platform()] == nil {
			continue
		}
		expected := channels[c.Channel]
		if expected == nil {
			expected = &expectedCards{posted: bot.Period{From: about.createdAt(), To: now.Add(-time.Second)}}
			channels[c.Channel] = expected
		}
		expected.about = append(expected.about, about)
		if about.createdAt().Before(expected.posted.From) {
			expected.posted.From = about.createdAt()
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
	for _, about := range expected.about {
		messageID, err := d.Chats[channel.Platform()].Find(ctx, channel, string(about.key), expected.posted)
		if err == nil && messageID == "" {
			missed := lifecycle.CardMissed{Channel: channel}
			err = about.update(ctx, snap.Records, store.Needs{}, func(tx cardTx) { tx.apply(missed) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
