package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/doctor"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the whole set-up, and give the fix for each fault",
		Long: "Check the files, the chat platforms, the database, the agents and the executors, " +
			"and give the fix for each fault.\n" +
			"It posts nothing, changes nothing and calls no executor, so it is safe beside a running server.",
		Args: cobra.NoArgs,
	}
	path := configFlag(command)
	asJSON := command.Flags().Bool("json", false, "print the result as JSON")
	timeout := command.Flags().Duration("timeout", 30*time.Second, "how long the checks may take")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), *timeout)
		defer cancel()
		report := doctor.Examine(ctx, *path)

		write := report.WriteText
		if *asJSON {
			write = report.WriteJSON
		}
		if err := write(command.OutOrStdout()); err != nil {
			return err
		}
		if faults := report.Faults(); faults > 0 {
			return fmt.Errorf("found %s", english.Plural(faults, "fault", ""))
		}
		return nil
	}
	return command
}
