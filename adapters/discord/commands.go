package discord

import (
	"context"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/chatkit"
	"github.com/countersign-bot/countersign/bot/command"
)

const rootSummary = "Review, override and pause what AI agents do"

// register replaces the application's commands in the server, trying until Discord agrees or ctx ends.
func (a *Adapter) register(ctx context.Context) {
	for retries := chatkit.NewRetries(longestPause); ctx.Err() == nil; {
		err := a.api.replaceCommands(ctx, a.applicationID, a.guildID, guildCommands())
		a.registration.set(err)
		if err == nil || ctx.Err() != nil {
			return
		}
		a.log.Warn("cannot register the command with Discord; trying again", "error", err)
		chatkit.Await(ctx, retries.Due(err))
	}
}

// guildCommands offers every subcommand to everyone: who may use one is for the policy to say.
func guildCommands() []*discordgo.ApplicationCommand {
	root := &discordgo.ApplicationCommand{
		Type:        discordgo.ChatApplicationCommand,
		Name:        command.Root,
		Description: rootSummary,
	}
	for _, spec := range command.Specs() {
		subcommand := &discordgo.ApplicationCommandOption{
			Type:        discordgo.ApplicationCommandOptionSubCommand,
			Name:        string(spec.Name),
			Description: spec.Summary,
		}
		for _, option := range spec.Options {
			subcommand.Options = append(subcommand.Options, &discordgo.ApplicationCommandOption{
				Type:         discordgo.ApplicationCommandOptionString,
				Name:         string(option.Name),
				Description:  option.Summary,
				Required:     option.Required,
				Autocomplete: option.Suggested,
			})
		}
		root.Options = append(root.Options, subcommand)
	}
	return []*discordgo.ApplicationCommand{root}
}
