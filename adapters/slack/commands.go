package slack

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

// entities undoes the only three escapes that Slack applies to what was typed.
var entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

// slashCommand is the part of a slash command that we use. It is JSON on a socket, and a form over HTTP.
type slashCommand struct {
	Text         string `json:"text"`
	UserID       string `json:"user_id"`
	TeamID       string `json:"team_id"`
	EnterpriseID string `json:"enterprise_id"`
	ChannelID    string `json:"channel_id"`
	ResponseURL  string `json:"response_url"`
}

func slashCommandOf(form url.Values) slashCommand {
	return slashCommand{
		Text:         form.Get("text"),
		UserID:       form.Get("user_id"),
		TeamID:       form.Get("team_id"),
		EnterpriseID: form.Get("enterprise_id"),
		ChannelID:    form.Get("channel_id"),
		ResponseURL:  form.Get("response_url"),
	}
}

// command takes a command that is known to come from Slack, and returns the answer for its acknowledgement.
// That way it arrives even in a conversation that the bot is no part of.
func (i *interactions) command(ctx context.Context, typed slashCommand) (*response, error) {
	if typed.UserID == "" {
		return nil, errors.New("the command names no user")
	}
	// Like a click, a command is sent once.
	ctx = context.WithoutCancel(ctx)

	self, known := i.installation.known()
	messages := privateMessages(i.gate.Command(ctx, bot.Command{
		By:         policy.Account{Platform: policy.Slack, ID: typed.UserID},
		Outsider:   known && self.excludes(typed.TeamID, typed.EnterpriseID),
		Invocation: command.Parse(entities.Replace(typed.Text)),
	}))
	if rest := messages[1:]; len(rest) > 0 {
		i.replies.tell(ctx, recipient{userID: typed.UserID, channelID: typed.ChannelID, responseURL: typed.ResponseURL}, rest...)
	}
	return privately(messages[0]), nil
}
