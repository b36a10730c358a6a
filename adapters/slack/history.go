package slack

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	// maxSkew is how far Slack's clock may be behind ours: as far as its request signatures allow.
	maxSkew = 5 * time.Minute
	// lookBack makes a reading cover more than was asked, because a backlog is not asked about in order.
	lookBack = 5 * time.Minute

	historyPageSize = "999"
)

// Find returns the timestamp of our message with that key, or "" if the channel has none.
func (a *Adapter) Find(ctx context.Context, channel policy.Channel, key string, posted bot.Period) (string, error) {
	self, err := a.installation.get(ctx)
	if err != nil {
		return "", err
	}
	covering, err := a.history.covering(ctx, self, channel, posted)
	return covering.messageIDs[key], err
}

// history keeps the latest reading of each channel.
type history struct {
	api   *webAPI
	clock clockwork.Clock

	mu       sync.Mutex
	channels map[policy.Channel]*channelHistory
}

type channelHistory struct {
	turn   *semaphore.Weighted // guards latest; whoever waits for it can often use the holder's reading
	latest reading
}

// reading holds every message of ours that was posted between from and began.
type reading struct {
	from, began time.Time
	messageIDs  map[string]string // by key
}

func newHistory(api *webAPI, clock clockwork.Clock) *history {
	return &history{api: api, clock: clock, channels: map[policy.Channel]*channelHistory{}}
}

func (h *history) covering(ctx context.Context, self identity, channel policy.Channel, posted bot.Period) (reading, error) {
	known := h.of(channel)
	if err := known.turn.Acquire(ctx, 1); err != nil {
		return reading{}, err
	}
	defer known.turn.Release(1)

	if latest := known.latest; !latest.from.After(posted.From) && latest.began.After(posted.To) {
		return latest, nil
	}
	fresh, err := h.read(ctx, self, channel, posted.From.Add(-lookBack))
	if err != nil {
		return reading{}, err
	}
	known.latest = fresh
	return fresh, nil
}

func (h *history) of(channel policy.Channel) *channelHistory {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.channels[channel] == nil {
		h.channels[channel] = &channelHistory{turn: semaphore.NewWeighted(1)}
	}
	return h.channels[channel]
}

func (h *history) read(ctx context.Context, self identity, channel policy.Channel, from time.Time) (reading, error) {
	found := reading{from: from, began: h.clock.Now(), messageIDs: map[string]string{}}
	query := url.Values{
		"channel":              {channel.ID()},
		"oldest":               {strconv.FormatInt(max(from.Add(-maxSkew).Unix(), 0), 10)},
		"limit":                {historyPageSize},
		"include_all_metadata": {"true"},
	}
	for {
		var page historyPage
		if err := h.api.call(ctx, readHistory, formType, strings.NewReader(query.Encode()), &page); err != nil {
			return reading{}, err
		}
		if !page.Ok {
			return reading{}, classify(readHistory, errEmptyReply)
		}
		for _, m := range page.Messages {
			if key, ours := m.key(self); ours {
				found.messageIDs[key] = m.TS
			}
		}
		if page.ResponseMetadata.Cursor == "" {
			return found, nil
		}
		query.Set("cursor", page.ResponseMetadata.Cursor)
	}
}

type historyPage struct {
	slack.SlackResponse
	Messages []pastMessage `json:"messages"`
}

type pastMessage struct {
	TS       string          `json:"ts"`
	BotID    string          `json:"bot_id"`
	Metadata json.RawMessage `json:"metadata"` // other apps give it other shapes
}

// key trusts metadata only from our own bot, since any app can attach the same.
func (m pastMessage) key(self identity) (string, bool) {
	var attached metadata
	if m.BotID != self.botID || json.Unmarshal(m.Metadata, &attached) != nil {
		return "", false
	}
	return attached.EventPayload.ID, attached.EventType == cardEvent
}
