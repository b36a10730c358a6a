package slack

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	historyPageSize = "999"
	// tombstone is the subtype of what Slack leaves in place of a deleted message that has a thread.
	tombstone = "tombstone"
)

// Find returns the timestamp of our message with that key, or "" if the channel has none.
func (a *Adapter) Find(ctx context.Context, channel policy.Channel, key string, posted bot.Period) (string, error) {
	return a.history.Find(ctx, channel, key, posted)
}

func (a *Adapter) readChannel(ctx context.Context, channel policy.Channel, since time.Time) (map[string]string, error) {
	self, err := a.installation.get(ctx)
	if err != nil {
		return nil, err
	}
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	query := url.Values{
		"channel":              {channelID},
		"oldest":               {strconv.FormatInt(max(since.Unix(), 0), 10)},
		"limit":                {historyPageSize},
		"include_all_metadata": {"true"},
	}
	for {
		var page historyPage
		if err := a.api.call(ctx, readHistory, formType, strings.NewReader(query.Encode()), &page); err != nil {
			return nil, err
		}
		if !page.Ok {
			return nil, classify(readHistory, errEmptyReply)
		}
		for _, m := range page.Messages {
			if key, ours := m.key(self); ours {
				found[key] = m.TS
			}
		}
		if page.ResponseMetadata.Cursor == "" {
			return found, nil
		}
		query.Set("cursor", page.ResponseMetadata.Cursor)
	}
}

// isTombstone reports whether the message is known to have left a tombstone.
func (a *Adapter) isTombstone(ctx context.Context, channelID, ts string) bool {
	client, err := a.api.client()
	if err != nil {
		return false
	}
	page, err := client.GetConversationHistoryContext(ctx, &slack.GetConversationHistoryParameters{
		ChannelID: channelID, Oldest: ts, Latest: ts, Inclusive: true, Limit: 1,
	})
	return err == nil && len(page.Messages) == 1 && page.Messages[0].SubType == tombstone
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
