package slack

import (
	"context"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/policy"
)

// directScopes are needed only by a policy that sends direct messages.
var directScopes = []string{"im:write", "im:history"}

// openConversation returns the id of the bot's direct messages with the user.
func (a *Adapter) openConversation(ctx context.Context, userID string) (string, error) {
	client, err := a.api.client()
	if err != nil {
		return "", err
	}
	opened, _, _, err := client.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{userID}})
	switch {
	case err != nil:
		return "", classify(openDirect, err)
	case opened == nil || opened.ID == "":
		return "", classify(openDirect, errEmptyReply)
	}
	return opened.ID, nil
}

// channelOf names the conversation in which the user has pressed a button. Only a direct one's id starts with D.
func channelOf(conversationID string, user policy.Account) policy.Channel {
	if strings.HasPrefix(conversationID, "D") {
		return user.Direct()
	}
	return policy.Slack.Channel(conversationID)
}
