package discord

import (
	"bytes"
	"context"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// attachment names the upload at that index of the request.
type attachment struct {
	Index int    `json:"id,string"`
	Name  string `json:"filename"`
}

// Attach gives the message exactly the card's files: Discord drops those that an edit does not list. It sends
// no text, so that a slow upload cannot bring back an older state of the card.
func (a *Adapter) Attach(ctx context.Context, channel policy.Channel, messageID string, c card.Card) error {
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return err
	}
	attachments := make([]attachment, len(c.Files))
	uploads := make([]*discordgo.File, len(c.Files))
	for i, file := range c.Files {
		attachments[i] = attachment{Index: i, Name: file.Name}
		uploads[i] = &discordgo.File{Name: file.Name, Reader: bytes.NewReader(file.Data)}
	}
	edit := struct {
		Attachments     []attachment                     `json:"attachments"`
		AllowedMentions discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	}{attachments, notifyOnly(c)}
	return a.api.upload(ctx, discordgo.EndpointChannelMessage(channelID, messageID), edit, uploads)
}
