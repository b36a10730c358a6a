package main

import (
	"fmt"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

func resumeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "resume [SCOPE]",
		Short: "End a pause without chat or the console",
		Long: "End the pause of everything, or of the agent or action that you name.\n" +
			"It writes to the database directly, so it needs no running server and no person from the policy.",
		Args: cobra.MaximumNArgs(1),
	}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		scope := policy.Everything
		if len(args) == 1 {
			scope = policy.Scope(args[0])
		}
		loaded, err := settings.Load(*path)
		if err != nil {
			return err
		}
		reply, err := restore.Resume(command.Context(), loaded, clockwork.NewRealClock(), scope)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), card.Visible(reply))
		return err
	}
	return command
}
