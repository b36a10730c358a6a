package discord

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/chatkit"
	"github.com/countersign-bot/countersign/policy"
)

const historyPageSize = 100

// Find returns the id of our message with that key, or "" if the channel has none.
func (a *Adapter) Find(ctx context.Context, channel policy.Channel, key string, posted bot.Period) (string, error) {
	return a.history.Find(ctx, channel, key, posted)
}

func (a *Adapter) readChannel(ctx context.Context, channel policy.Channel, since time.Time) (map[string]string, error) {
	found := map[string]string{}
	self, err := a.api.self(ctx) // an older application's bot has an id of its own
	if err != nil {
		return nil, err
	}

	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return nil, err
	}
	query := url.Values{"limit": {strconv.Itoa(historyPageSize)}}
	for {
		var page []pastMessage // newest first
		endpoint := discordgo.EndpointChannelMessages(channelID) + "?" + query.Encode()
		err := a.api.call(ctx, "read a channel's history", http.MethodGet, endpoint, nil, &page)
		// Wait and go on. If the reading started over, a long one would hit the rate limit at the same page each time.
		if throttled, ok := errors.AsType[*bot.ThrottledError](err); ok && query.Has("before") && ctx.Err() == nil {
			chatkit.Await(ctx, a.clock.After(throttled.RetryAfter))
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, m := range page {
			if key := m.key(); key != "" && m.Author.ID == self.ID && found[key] == "" {
				found[key] = m.ID
			}
		}
		if len(page) < historyPageSize || page[len(page)-1].Timestamp.Before(since) {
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
