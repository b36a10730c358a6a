package discord

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// maxReposts is how often one card can be deleted and posted again while Discord remembers its nonces.
const maxReposts = 10

// message is the body of a post, an edit or a private reply. Its empty lists and flags are sent too, because
// an edit keeps whatever is left out, and forgets which mentions were allowed.
type message struct {
	Content         string                           `json:"content"`
	Embeds          []*discordgo.MessageEmbed        `json:"embeds"`
	Components      []discordgo.MessageComponent     `json:"components"`
	AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Flags           discordgo.MessageFlags           `json:"flags"`
	Nonce           string                           `json:"nonce,omitempty"`
	EnforceNonce    bool                             `json:"enforce_nonce,omitempty"`
}

func emptyMessage() *message {
	return &message{
		Embeds:          []*discordgo.MessageEmbed{},
		Components:      []discordgo.MessageComponent{},
		AllowedMentions: notifyOnly(card.Card{}),
	}
}

// notifyOnly lets a message notify nobody but those whom the card mentions.
func notifyOnly(c card.Card) discordgo.MessageAllowedMentions {
	return discordgo.MessageAllowedMentions{
		Parse: []discordgo.AllowedMentionType{}, Users: c.Mentions, Roles: c.GroupMentions,
	}
}

// mentions goes in a message's content, since nothing in an embed notifies.
func mentions(c card.Card) string {
	var tags []string
	for _, id := range c.GroupMentions {
		tags = append(tags, "<@&"+id+">")
	}
	for _, id := range c.Mentions {
		tags = append(tags, "<@"+id+">")
	}
	return strings.Join(tags, " ")
}

// sharedMessage puts the card's key in the last embed's footer, where no other text goes. Find needs it there,
// since a channel's history shows no nonces, and a finished card has no buttons.
func sharedMessage(c card.Card) *message {
	m := emptyMessage()
	m.Embeds = cardEmbeds(c)
	m.Components = buttonRows(c.Buttons)
	m.Content = mentions(c)
	m.AllowedMentions = notifyOnly(c)
	if c.Key != "" {
		m.Embeds[len(m.Embeds)-1].Footer = &discordgo.MessageEmbedFooter{Text: c.Key}
	}
	return m
}

// Post adds the card to the channel, and returns the message's id. For a few minutes, posting the same key
// again returns the same message.
func (a *Adapter) Post(ctx context.Context, channel policy.Channel, c card.Card) (string, error) {
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return "", err
	}
	m := sharedMessage(c)
	endpoint := discordgo.EndpointChannelMessages(channelID)
	// Discord refuses the nonce of a deleted message. So each key has a series of nonces, and the card uses the
	// first one that Discord accepts.
	for deleted := range maxReposts {
		m.Nonce = nonce(channel, c.Key, deleted)
		m.EnforceNonce = true
		var posted pastMessage
		err := a.api.call(ctx, "post a message", http.MethodPost, endpoint, m, &posted)
		if err == nil && posted.ID == "" {
			return "", errors.New("post a message on Discord: the reply names no message")
		}
		if !errors.Is(err, bot.ErrMessageGone) {
			return posted.ID, err
		}
	}
	return "", fmt.Errorf("%w: the card keeps being deleted: check the channel's moderation bots", bot.ErrRefused)
}

func nonce(channel policy.Channel, key string, deleted int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", channel, deleted, key))
	return hex.EncodeToString(sum[:])[:maxNonce]
}

// Update replaces the message's content, and keeps its files.
func (a *Adapter) Update(ctx context.Context, channel policy.Channel, messageID string, c card.Card) error {
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return err
	}
	endpoint := discordgo.EndpointChannelMessage(channelID, messageID)
	return a.api.call(ctx, "edit a message", http.MethodPatch, endpoint, sharedMessage(c), nil)
}
