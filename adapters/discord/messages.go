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
		AllowedMentions: notifyOnly(nil),
	}
}

func notifyOnly(userIDs []string) discordgo.MessageAllowedMentions {
	return discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}, Users: userIDs}
}

// mentions goes in a message's content, since nothing in an embed notifies.
func mentions(userIDs []string) string {
	tags := make([]string, len(userIDs))
	for i, id := range userIDs {
		tags[i] = "<@" + id + ">"
	}
	return strings.Join(tags, " ")
}

// sharedMessage ends in the card's key, where no other text goes. History shows no nonces, and a finished
// card has no buttons, so Find has nothing else to go by.
func sharedMessage(c card.Card) *message {
	m := emptyMessage()
	m.Embeds, m.Components = cardEmbeds(c), buttonRows(c.Buttons)
	m.Content, m.AllowedMentions = mentions(c.Mentions), notifyOnly(c.Mentions)
	if c.Key != "" {
		m.Embeds[len(m.Embeds)-1].Footer = &discordgo.MessageEmbedFooter{Text: c.Key}
	}
	return m
}

// Post adds the card to the channel, and returns the message's id. For a few minutes, posting the same key
// again returns the same message.
func (a *Adapter) Post(ctx context.Context, channel policy.Channel, c card.Card) (string, error) {
	m := sharedMessage(c)
	// The nonce of a deleted message is refused, so each key has a series of them, and the first that is not
	// spent stands for the card.
	for deleted := range maxReposts {
		m.Nonce, m.EnforceNonce = nonce(channel, c.Key, deleted), true
		var posted pastMessage
		err := a.api.call(ctx, "post a message", http.MethodPost, discordgo.EndpointChannelMessages(channel.ID()), m, &posted)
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
	return a.api.call(ctx, "edit a message", http.MethodPatch, discordgo.EndpointChannelMessage(channel.ID(), messageID), sharedMessage(c), nil)
}
