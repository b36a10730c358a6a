package discord

import (
	"context"
	"errors"
	"net/http"

	"github.com/bwmarrin/discordgo"
)

// errCodeNoMutualGuild refuses a direct message to someone who shares no server with the bot.
const errCodeNoMutualGuild = 50278

// openConversation returns the id of the bot's direct messages with the user. Discord refuses only when a message
// is sent.
func (a *Adapter) openConversation(ctx context.Context, userID string) (string, error) {
	const purpose = "open a direct message"
	request := map[string]string{"recipient_id": userID}
	var opened struct {
		ID string `json:"id"`
	}
	err := a.api.call(ctx, purpose, http.MethodPost, discordgo.EndpointUserChannels("@me"), request, &opened)
	if err == nil && opened.ID == "" {
		return "", classify(purpose, errors.New("the reply names no channel"))
	}
	return opened.ID, err
}

// onDirectMessage reports whether it began with a button in the user's own conversation with the bot. It then names
// no server, and the gate's look-up finds out whether they are a member of ours.
func (i *interaction) onDirectMessage() bool {
	withBot := i.GuildID == "" && i.Context == discordgo.InteractionContextBotDM
	return withBot && i.Message != nil && i.Message.ChannelID == i.ChannelID
}
