package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

func initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write settings, a policy and fresh tokens, and say what to do next",
		Long: "Write settings, a policy and fresh tokens, and say what to do next. Nothing is ever overwritten.\n" +
			"With chat every flag is optional: what you leave out becomes a placeholder, which `doctor` explains.",
		Args: cobra.MaximumNArgs(1),
	}
	options := starter.Options{Folder: ".", Platform: platform.Default().Name, IDs: map[string]string{}}
	platformFlags(command, &options)
	flags := command.Flags()
	flags.StringVar(&options.Channel, "channel", "", "the `id` of the channel for cards")
	flags.StringSliceVar(&options.Users, "user", nil,
		"the `id` of someone who decides, or with --web their e-mail address; repeat it for a team")
	flags.StringVar(&options.PublicURL, "public-url", "",
		"with --web, the https `URL` at which people open the console (default "+starter.LocalURL+")")
	flags.StringVar(&options.ExecutorURL, "executor-url", "",
		"the `URL` of your service that carries out approved actions")
	codingAgentFlags(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.Folder = args[0]
		}
		for _, chat := range platform.All {
			if chosen, _ := flags.GetBool(string(chat.Name)); chosen { // platformFlags has defined it
				options.Platform = chat.Name
			}
		}
		if chosen, _ := flags.GetBool("web"); chosen { // platformFlags has defined it
			options.Platform = policy.Console
		}
		for _, agent := range starter.CodingAgents() {
			if chosen, _ := flags.GetBool(string(agent)); chosen { // codingAgentFlags has defined it
				options.CodingAgent = agent
			}
		}
		return starter.Create(options, command.OutOrStdout())
	}
	return command
}

// codingAgentFlags adds a flag that chooses each coding agent. None of them needs an executor.
func codingAgentFlags(command *cobra.Command) {
	names := []string{"executor-url"}
	for _, agent := range starter.CodingAgents() {
		usage := "write a policy for " + agent.Title() + "'s shell and file tools, and print its hook settings"
		command.Flags().Bool(string(agent), false, usage)
		names = append(names, string(agent))
	}
	command.MarkFlagsMutuallyExclusive(names...)
}

// platformFlags adds a flag that chooses each platform, and a flag for each of the platforms' own ids.
func platformFlags(command *cobra.Command, options *starter.Options) {
	flags := command.Flags()
	flags.Bool("web", false, "review in the web console alone, and sign in with passkeys")
	names := []string{"web"}
	for _, chat := range platform.All {
		usage := "review in " + chat.Name.Title()
		if chat.Name == platform.Default().Name {
			usage += " (the default)"
		}
		flags.Bool(string(chat.Name), false, usage)
		names = append(names, string(chat.Name))

		for _, id := range chat.IDs {
			if flags.Lookup(id.Flag()) != nil { // platforms with the same key share its flag
				continue
			}
			flags.Func(id.Flag(), id.Usage, func(value string) error {
				options.IDs[id.Key] = value
				return nil
			})
		}
	}
	command.MarkFlagsMutuallyExclusive(names...)
}
