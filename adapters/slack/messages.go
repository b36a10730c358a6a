package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// cardEvent is the metadata type of our messages.
const cardEvent = "countersign_card"

// content is what every message holds. Its false switches are sent too, because Slack's defaults would let
// the fallback text format, mention and unfurl.
type content struct {
	Text        string        `json:"text"`
	Blocks      []slack.Block `json:"blocks"`
	Parse       string        `json:"parse"`
	Markdown    bool          `json:"mrkdwn"`
	UnfurlLinks bool          `json:"unfurl_links"`
	UnfurlMedia bool          `json:"unfurl_media"`
}

func newContent(fallback string, blocks []slack.Block) content {
	return content{Text: fallback, Blocks: blocks, Parse: "none"}
}

// sharedContent is a card in a channel. One that is running or went well asks nothing of its reader, and its
// headline is text enough.
func sharedContent(c card.Card) content {
	if c.Tone == card.Running || c.Tone == card.Success {
		return newContent(headline(c), cardBlocks(c))
	}
	return cardContent(c)
}

func cardContent(c card.Card) content { return newContent(fullText(c), cardBlocks(c)) }

// message is the body of chat.postMessage, chat.update and chat.postEphemeral.
type message struct {
	content
	Channel  string   `json:"channel"`
	TS       string   `json:"ts,omitempty"`
	User     string   `json:"user,omitempty"`
	Metadata metadata `json:"metadata,omitzero"`
}

// metadata lets a message be found again. The whole workspace can read it, so it holds only the card's key.
type metadata struct {
	EventType    string `json:"event_type"`
	EventPayload struct {
		ID string `json:"id"`
	} `json:"event_payload"`
}

// Post adds the card to the channel, and returns the message's timestamp.
func (a *Adapter) Post(ctx context.Context, channel policy.Channel, c card.Card) (string, error) {
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return "", err
	}
	m := newMessage(channelID, c)
	m.Metadata.EventType = cardEvent
	m.Metadata.EventPayload.ID = c.Key
	return a.send(ctx, postMessage, m)
}

// Update replaces the message's content. Slack keeps its metadata.
func (a *Adapter) Update(ctx context.Context, channel policy.Channel, messageID string, c card.Card) error {
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return err
	}
	m := newMessage(channelID, c)
	m.TS = messageID
	_, err = a.send(ctx, updateMessage, m)
	// Slack does not document how it refuses to update a tombstone, so any refusal to edit is checked.
	if code := errorCode(err); code == "cant_update_message" || code == "edit_window_closed" {
		if a.isTombstone(ctx, channelID, messageID) {
			return bot.ErrMessageGone
		}
	}
	return err
}

func newMessage(channelID string, c card.Card) *message {
	return &message{content: sharedContent(c), Channel: channelID}
}

func (a *Adapter) send(ctx context.Context, via method, m *message) (ts string, err error) {
	var body bytes.Buffer
	if err := compactEncoder(&body).Encode(m); err != nil {
		return "", fmt.Errorf("%w: encode the card: %w", bot.ErrRefused, err)
	}
	var reply struct {
		slack.SlackResponse
		TS      string `json:"ts"`
		Message struct {
			Subtype string `json:"subtype"`
		} `json:"message"`
	}
	if err := a.api.call(ctx, via, jsonType, &body, &reply); err != nil {
		return "", err
	}
	if reply.Message.Subtype == tombstone {
		return "", bot.ErrMessageGone
	}
	if reply.TS == "" {
		return "", classify(via, errEmptyReply)
	}
	return reply.TS, nil
}

// compactEncoder does not escape <, > and &. Each escape would take six bytes of a message's size limit.
func compactEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
