package main

import (
	"cmp"
	"crypto/rand"
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/shell"
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run --action NAME -- COMMAND [ARGUMENT...]",
		Short: "Run a command once it is approved",
		Long: "Propose a command, and run exactly what is approved, once and with no shell.\n" +
			"It exits with the command's code, or with 125 if nothing ran.\n" + agentEnvironment,
	}
	q := questionFlags(command)
	command.Flags().SetInterspersed(false) // the command's flags are its own

	command.RunE = func(command *cobra.Command, argv []string) error {
		switch {
		case q.Request.Action == "" || len(argv) == 0:
			return errors.New("give an action and a command: countersign " + command.Use)
		case q.Wait == 0 && q.Key == "":
			return errors.New("--wait 0 needs a --key, under which a later run picks up the approval")
		}
		q.Key = cmp.Or(q.Key, rand.Text()) // without --key, each invocation is a new proposal
		q.Progress = command.ErrOrStderr()
		if err := connect(q); err != nil {
			return err
		}
		ctx, stop := untilHangUp(command.Context())
		defer stop()
		code, err := shell.Run(ctx, *q, argv)
		return &exitError{code, err}
	}
	return command
}
