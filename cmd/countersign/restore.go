package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/recovery"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Make a backup safe to serve",
		Long: "Make a backup safe to serve. " +
			"Its open proposals may have run since it was taken, so they are ended, and everything is paused.\n" +
			"Stop every server first. For SQLite, move the old database away, and then name the backup.\n" +
			"For PostgreSQL, load the dump with pg_restore, and name no file.",
		Args: cobra.MaximumNArgs(1),
	}
	options := restore.Options{Clock: clockwork.NewRealClock()}
	path := configFlag(command)
	out := outputFlag(command)
	command.Flags().BoolVar(&options.Snapshot, "snapshot", false,
		"the database came from a snapshot or a point-in-time recovery, which cannot be detected")
	command.Flags().BoolVar(&options.LostKey, "lost-key", false,
		"the data key is gone for good: erase the proposals with secrets, and forget idempotency keys and cool-downs")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if len(args) == 1 {
			options.File = args[0]
		}
		if options.Settings, err = settings.Load(*path); err != nil {
			return err
		}
		done, err := restore.Run(command.Context(), options)
		return out.result(restoration(done), err)
	}
	return command
}

type restoration recovery.Restoration

func (r restoration) WriteText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, p := range r.Ended {
		id, action := card.Visible(string(p.ID)), card.Visible(string(p.Action))
		fmt.Fprintf(table, "%s\t%s\twas %s\tis %s\n", id, action, p.Was, p.State)
	}
	for _, id := range r.Erased {
		fmt.Fprintf(table, "%s\terased, since its key is lost\n", card.Visible(string(id)))
	}
	ended := english.Plural(len(r.Ended), "open proposal", "")
	fmt.Fprintf(table, "Restored. Ended %s that may have run since the backup.\n", ended)
	if r.Suspended > 0 {
		suspended := english.Plural(r.Suspended, "passkey", "")
		fmt.Fprintf(table, "Suspended %s. Check and confirm them with `countersign passkeys`.\n", suspended)
	}
	fmt.Fprintln(table, "Everything is paused. Start the server, and check the targets and the agents.")
	fmt.Fprintln(table, "Then type /countersign resume in chat, or run: countersign resume")
	return table.Flush()
}
