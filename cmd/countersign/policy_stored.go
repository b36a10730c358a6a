package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

func policyReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay [FILE]",
		Short: "List the stored proposals that a candidate policy would judge otherwise",
		Long: "List the stored proposals that a candidate policy would judge otherwise.\n" +
			"Without FILE, the candidate is the policy that the settings name. " + readOnlyNote,
		Args: cobra.MaximumNArgs(1),
	}
	settingsPath := configFlag(command)
	out := outputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		replay := func(loaded *settings.Settings, archive *store.Archive) (report, error) {
			if len(args) == 1 {
				loaded.Policy = args[0]
			}
			candidate, err := loaded.LoadPolicy()
			if err != nil {
				return nil, err
			}
			return policytool.Replay(archive.Proposals(command.Context()), candidate)
		}
		return out.result(fromArchive(command.Context(), *settingsPath, replay))
	}
	return command
}

func policyShadowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "shadow",
		Short: "List what each shadow rule or limit would have changed",
		Long:  "List what each shadow rule or limit would have changed.\n" + readOnlyNote,
		Args:  cobra.NoArgs,
	}
	settingsPath := configFlag(command)
	out := outputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		shadows := func(loaded *settings.Settings, archive *store.Archive) (report, error) {
			current, err := loaded.LoadPolicy()
			if err != nil {
				return nil, err
			}
			return policytool.Shadows(archive.Proposals(command.Context()), current)
		}
		return out.result(fromArchive(command.Context(), *settingsPath, shadows))
	}
	return command
}
