package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/demo"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Try the gate in a browser, with no account, file or network",
		Args:  cobra.NoArgs,
	}
	port := command.Flags().Uint16("port", 0, "the `port` on 127.0.0.1 (default: any free one)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		return demo.Run(command.Context(), *port, command.OutOrStdout(), command.ErrOrStderr())
	}
	return command
}
