package discord

import (
	"fmt"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

// interaction is the part of Discord's that we read. discordgo's own fails on components that it does not know.
type interaction struct {
	ID            string                           `json:"id"`
	Token         string                           `json:"token"`
	Type          discordgo.InteractionType        `json:"type"`
	ApplicationID string                           `json:"application_id"`
	GuildID       string                           `json:"guild_id"`
	ChannelID     string                           `json:"channel_id"`
	Context       discordgo.InteractionContextType `json:"context"`
	Member        *struct {
		User user `json:"user"`
	} `json:"member"`
	User    user `json:"user"` // takes the place of Member outside a server
	Message *struct {
		ID        string                 `json:"id"`
		ChannelID string                 `json:"channel_id"`
		Flags     discordgo.MessageFlags `json:"flags"`
	} `json:"message"`
	Data struct {
		Name       string               `json:"name"`
		Options    []option             `json:"options"`
		CustomID   card.Token           `json:"custom_id"`
		Components []submittedComponent `json:"components"`
	} `json:"data"`
}

type user struct {
	ID string `json:"id"`
}

type option = discordgo.ApplicationCommandInteractionDataOption

// submittedComponent is an input of a form, or the label or row around one.
type submittedComponent struct {
	CustomID   card.FieldName       `json:"custom_id"`
	Value      string               `json:"value"`
	Values     []string             `json:"values"`
	Component  *submittedComponent  `json:"component"`
	Components []submittedComponent `json:"components"`
}

func (i *interaction) userID() string {
	if i.Member != nil {
		return i.Member.User.ID
	}
	return i.User.ID
}

func (i *interaction) account() policy.Account {
	return policy.Account{Platform: policy.Discord, ID: i.userID()}
}

// onSharedMessage reports whether it is a press of a button that others can see too.
func (i *interaction) onSharedMessage() bool {
	return i.Type == discordgo.InteractionMessageComponent &&
		i.Message != nil && i.Message.Flags&discordgo.MessageFlagsEphemeral == 0
}

// values returns what was entered in a form, and is never nil.
func (i *interaction) values() map[card.FieldName]string {
	values := map[card.FieldName]string{}
	for _, component := range i.Data.Components {
		component.collect(values)
	}
	return values
}

func (c *submittedComponent) collect(values map[card.FieldName]string) {
	switch {
	case c.Component != nil:
		c.Component.collect(values)
	case len(c.Values) > 0:
		values[c.CustomID] = c.Values[0]
	case c.CustomID != "":
		values[c.CustomID] = c.Value
	}
	for _, child := range c.Components {
		child.collect(values)
	}
}

// invocation returns the command, and the option that is being typed if there is one. What is not one of
// our subcommands has no name, which the gate answers as it does any unknown command.
func (i *interaction) invocation() (invocation command.Invocation, focused command.Param) {
	invocation.Args = map[command.Param]string{}
	if i.Data.Name != command.Root || len(i.Data.Options) != 1 {
		return invocation, ""
	}
	subcommand := i.Data.Options[0]
	invocation.Name = command.Name(subcommand.Name)
	for _, given := range subcommand.Options {
		invocation.Args[command.Param(given.Name)] = fmt.Sprint(given.Value)
		if given.Focused {
			focused = command.Param(given.Name)
		}
	}
	return invocation, focused
}
