package bot

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	watchEvery = 2 * time.Minute
	// watchReach is how many waiting proposals one round looks at. A longer backlog takes several.
	watchReach = 2000
)

// watchCards brings back waiting cards that someone has deleted. No platform tells of that over every
// transport, so it reads each channel that has one.
func (s *snapshots) watchCards(ctx context.Context) {
	ticker := s.config.Clock.NewTicker(watchEvery)
	defer ticker.Stop()
	var after store.Position
	for {
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
			return
		}
		err := s.do(func(c *core) (err error) {
			after, err = sweeper{c}.lookForCards(ctx, after)
			return err
		})
		if err != nil && ctx.Err() == nil {
			s.config.Log.Warn("deleted cards could not be looked for", "error", err)
		}
	}
}

// expected is the cards that a channel should hold, and the time that they span.
type expected struct {
	ids    []policy.ID
	posted Period
}

// lookForCards makes one round, and returns where the next one starts.
func (s sweeper) lookForCards(ctx context.Context, after store.Position) (next store.Position, err error) {
	channels, began := map[policy.Channel]*expected{}, s.now().Add(-time.Second)
	seen := 0
	for page, readErr := range s.pendingAfter(ctx, after) {
		err = readErr
		for _, p := range page.Proposals {
			s.expectCards(channels, p, began)
		}
		if seen += len(page.Proposals); seen >= watchReach {
			next = page.End
			break
		}
	}
	for channel, here := range channels {
		err = errors.Join(err, s.lookIn(ctx, channel, here))
	}
	return next, err
}

func (s sweeper) expectCards(channels map[policy.Channel]*expected, p store.Proposal, began time.Time) {
	for _, card := range p.Cards {
		if card.MessageID == "" || card.Queued || lifecycle.ExpiredBy(p, s.now()) || s.Chats[card.Channel.Platform()] == nil {
			continue
		}
		if channels[card.Channel] == nil {
			channels[card.Channel] = &expected{posted: Period{From: p.CreatedAt, To: began}}
		}
		here := channels[card.Channel]
		if here.ids = append(here.ids, p.ID); p.CreatedAt.Before(here.posted.From) {
			here.posted.From = p.CreatedAt
		}
	}
}

// lookIn only redraws a card that it cannot find. If that is refused because the message is gone, the card
// is posted again, so a history that cannot be read doubles nothing.
func (s sweeper) lookIn(ctx context.Context, channel policy.Channel, here *expected) error {
	ctx, cancel := context.WithTimeout(ctx, watchEvery/2)
	defer cancel()
	for _, id := range here.ids {
		messageID, err := s.Chats[channel.Platform()].Find(ctx, channel, string(id), here.posted)
		if err == nil && messageID == "" {
			_, err = s.edit(ctx, id, func(e *edit) { e.apply(lifecycle.CardMissed{Channel: channel}) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
