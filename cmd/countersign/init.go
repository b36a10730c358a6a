package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

func initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write settings, a policy and fresh tokens, and say what to do next",
		Long: "Write settings, a policy and fresh tokens, and say what to do next. Nothing is ever overwritten.\n" +
			"Every flag is optional: what you leave out becomes a placeholder, which `countersign doctor` explains.",
		Args: cobra.MaximumNArgs(1),
	}
	options, flags := starter.Options{Folder: ".", Platform: policy.Slack}, command.Flags()
	flags.Bool("slack", false, "review in Slack (the default)")
	onDiscord := flags.Bool("discord", false, "review in Discord")
	flags.StringVar(&options.Channel, "channel", "", "the `id` of the channel for cards")
	flags.StringSliceVar(&options.Users, "user", nil, "the `id` of someone who decides; repeat it for a team")
	flags.StringVar(&options.ApplicationID, "application-id", "", "the `id` of the Discord application")
	flags.StringVar(&options.GuildID, "guild-id", "", "the `id` of the Discord server")
	flags.StringVar(&options.ExecutorURL, "executor-url", "", "the `URL` of your service that carries out approved actions")
	flags.BoolVar(&options.ClaudeCode, "claude-code", false, "write a policy for Claude Code's shell and file tools, and print its hook settings")
	command.MarkFlagsMutuallyExclusive("slack", "discord")
	command.MarkFlagsMutuallyExclusive("claude-code", "executor-url")

	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.Folder = args[0]
		}
		if *onDiscord {
			options.Platform = policy.Discord
		}
		return starter.Create(options, command.OutOrStdout())
	}
	return command
}
