package discord

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	// lookBack makes a reading cover more than was asked, because a backlog is not asked about in order.
	lookBack = 5 * time.Minute

	historyPageSize = 100
)

// Find returns the id of our message with that key, or "" if the channel has none.
func (a *Adapter) Find(ctx context.Context, channel policy.Channel, key string, posted bot.Period) (string, error) {
	slot := a.history.slot(channel)
	var latest reading
	select {
	case latest = <-slot:
		defer func() { slot <- latest }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if !latest.answersFor(posted) {
		fresh, err := a.history.read(ctx, channel, posted.From.Add(-lookBack))
		if err != nil {
			return "", err
		}
		latest = fresh
	}
	return latest.messageIDs[key], nil
}

// history keeps the latest reading of each channel.
type history struct {
	api   *restAPI
	clock clockwork.Clock
	slots sync.Map // of policy.Channel to chan reading
}

// slot holds the channel's latest reading while nobody has taken it out. Whoever waits for it can often use
// the one that is put back.
func (h *history) slot(channel policy.Channel) chan reading {
	fresh := make(chan reading, 1)
	fresh <- reading{}
	slot, _ := h.slots.LoadOrStore(channel, fresh)
	return slot.(chan reading)
}

// reading holds every message of ours that was posted between from and began.
type reading struct {
	from, began time.Time
	messageIDs  map[string]string // by key
}

func (r reading) answersFor(posted bot.Period) bool {
	return !r.from.After(posted.From) && r.began.After(posted.To)
}

func (h *history) read(ctx context.Context, channel policy.Channel, from time.Time) (reading, error) {
	found := reading{from: from, began: h.clock.Now(), messageIDs: map[string]string{}}
	var self user // an older application's bot has an id of its own
	if err := h.api.call(ctx, "look up the bot", http.MethodGet, discordgo.EndpointUser("@me"), nil, &self); err != nil {
		return reading{}, err
	}

	query := url.Values{"limit": {strconv.Itoa(historyPageSize)}}
	for {
		var page []pastMessage // newest first
		endpoint := discordgo.EndpointChannelMessages(channel.ID()) + "?" + query.Encode()
		if err := h.api.call(ctx, "read a channel's history", http.MethodGet, endpoint, nil, &page); err != nil {
			return reading{}, err
		}
		for _, m := range page {
			if key := m.key(); key != "" && m.Author == self && found.messageIDs[key] == "" {
				found.messageIDs[key] = m.ID
			}
		}
		if len(page) < historyPageSize || page[len(page)-1].Timestamp.Before(from.Add(-maxSkew)) {
			return found, nil
		}
		query.Set("before", page[len(page)-1].ID)
	}
}

type pastMessage struct {
	ID        string    `json:"id"`
	Author    user      `json:"author"`
	Timestamp time.Time `json:"timestamp"`
	Embeds    []struct {
		Footer discordgo.MessageEmbedFooter `json:"footer"`
	} `json:"embeds"`
}

// key returns what [sharedMessage] left at the message's end.
func (m pastMessage) key() string {
	if len(m.Embeds) == 0 {
		return ""
	}
	return m.Embeds[len(m.Embeds)-1].Footer.Text
}
