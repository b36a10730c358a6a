package main

import (
	"context"
	"errors"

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
			"Without FILE, the candidate is the policy that the settings name. It only reads, so it is safe beside a running server.",
		Args: cobra.MaximumNArgs(1),
	}
	settingsPath, out := configFlag(command), outputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return out.result(fromArchive(command.Context(), *settingsPath, func(loaded *settings.Settings, archive *store.Archive) (report, error) {
			if len(args) == 1 {
				loaded.Policy = args[0]
			}
			candidate, err := loaded.LoadPolicy()
			if err != nil {
				return nil, err
			}
			return policytool.Replay(archive.Proposals(command.Context()), candidate)
		}))
	}
	return command
}

func policyShadowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "shadow",
		Short: "List what each shadow rule or limit would have changed",
		Long:  "List what each shadow rule or limit would have changed.\nIt only reads, so it is safe beside a running server.",
		Args:  cobra.NoArgs,
	}
	settingsPath, out := configFlag(command), outputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return out.result(fromArchive(command.Context(), *settingsPath, func(loaded *settings.Settings, archive *store.Archive) (report, error) {
			current, err := loaded.LoadPolicy()
			if err != nil {
				return nil, err
			}
			return policytool.Shadows(archive.Proposals(command.Context()), current)
		}))
	}
	return command
}

// fromArchive makes a report from the database that the settings name.
func fromArchive(ctx context.Context, settingsPath string, read func(*settings.Settings, *store.Archive) (report, error)) (report, error) {
	loaded, err := settings.Load(settingsPath)
	if err != nil {
		return nil, err
	}
	archive, err := store.OpenArchive(ctx, loaded.Database, loaded.DataKeys()...)
	if err != nil {
		return nil, loaded.ExplainKeyFault(err)
	}
	r, err := read(loaded, archive)
	return r, errors.Join(err, archive.Close())
}
