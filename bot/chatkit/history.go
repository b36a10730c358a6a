// Package chatkit holds what every chat adapter needs, and no platform does differently.
package chatkit

import (
	"context"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	// lookBack extends a reading into the past, so that it also serves older posts that are looked up later.
	lookBack = 5 * time.Minute
	// maxSkew is how far a platform's clock may be behind ours: as far as its signatures allow.
	maxSkew = 5 * time.Minute
)

// ReadChannel returns the ids, by key, of all our messages that the platform dates from that time on.
type ReadChannel func(ctx context.Context, channel policy.Channel, since time.Time) (map[string]string, error)

// History answers [bot.Messenger]'s Find, with one reading of a channel for a whole backlog.
type History struct {
	clock clockwork.Clock
	read  ReadChannel
	slots sync.Map // of policy.Channel to chan reading
}

// reading holds every message of ours that was posted between from and began.
type reading struct {
	from, began time.Time
	messageIDs  map[string]string
}

// NewHistory returns a history that has read nothing yet.
func NewHistory(clock clockwork.Clock, read ReadChannel) *History {
	return &History{clock: clock, read: read}
}

// Find returns the id of our message with that key, or "" if the channel has none.
func (h *History) Find(ctx context.Context, channel policy.Channel, key string, posted bot.Period) (string, error) {
	slot := h.slot(channel)
	var latest reading
	select {
	case latest = <-slot:
		defer func() { slot <- latest }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if latest.from.After(posted.From) || !latest.began.After(posted.To) {
		fresh := reading{from: posted.From.Add(-lookBack), began: h.clock.Now()}
		var err error
		if fresh.messageIDs, err = h.read(ctx, channel, fresh.from.Add(-maxSkew)); err != nil {
			return "", err
		}
		latest = fresh
	}
	return latest.messageIDs[key], nil
}

// slot returns a one-item channel that is both a lock and the cache of a chat channel's latest reading.
// A caller that had to wait for it can often reuse the reading that the previous caller put back.
func (h *History) slot(channel policy.Channel) chan reading {
	fresh := make(chan reading, 1)
	fresh <- reading{}
	slot, _ := h.slots.LoadOrStore(channel, fresh)
	return slot.(chan reading)
}
