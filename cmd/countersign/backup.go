package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite database to a new file",
		Long: "Copy the SQLite database to a new file that only you can read. It is safe beside a running server.\n" +
			"No server starts on the copy until `countersign restore` has made it safe. For PostgreSQL, use pg_dump.",
		Args: cobra.ExactArgs(1),
	}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		loaded, err := settings.Load(*path)
		if err != nil {
			return err
		}
		if store.IsURL(loaded.Database) {
			return errors.New("the database is PostgreSQL: " +
				"back it up with `pg_dump --format=custom`, as docs/operating/data.md shows")
		}
		return store.Backup(command.Context(), loaded.Database, args[0])
	}
	return command
}
