package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

const auditProgressEvery = 2 * time.Second

func auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "audit", Short: "Verify or export the audit trail",
		Args: cobra.NoArgs, // a mistyped `verify` must not pass for a success
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(auditVerifyCommand(), auditExportCommand())
	return command
}

func auditVerifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check that the audit trail, or an export of it, has not been changed",
		Long:  "Check that the audit trail, or an export of it, has not been changed.\n" + readOnlyNote,
		Args:  cobra.NoArgs,
	}
	settingsPath := configFlag(command)
	out := outputFlag(command)
	file := command.Flags().String("file", "", "check this `export` instead of the database")
	posted := command.Flags().StringArray("checkpoint", nil,
		"check the trail against a posted `SEQ:HASH`; may be repeated")
	keys := command.Flags().StringArray("key", nil,
		"accept that person's signatures only from this passkey, as `PERSON:FINGERPRINT`; may be repeated")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		pins := make([]audit.Pin, len(*keys))
		for i, text := range *keys {
			if pins[i], err = audit.ParsePin(text); err != nil {
				return fmt.Errorf("--key %q: %w", text, err)
			}
		}
		checkpoints := make([]store.Checkpoint, len(*posted))
		for i, text := range *posted {
			if err := checkpoints[i].UnmarshalText([]byte(text)); err != nil {
				return fmt.Errorf("--checkpoint %q: %w", text, err)
			}
		}
		ctx := command.Context()
		verifyDatabase := func(_ *settings.Settings, archive *store.Archive) (*audit.Report, error) {
			return audit.Verify(ctx, archive, checkpoints, auditProgress(command, "entries"), pins...)
		}
		var found *audit.Report
		if command.Flags().Changed("file") {
			found, err = verifyExport(ctx, *file, checkpoints, auditProgress(command, "bytes"), pins)
		} else {
			found, err = fromArchive(ctx, *settingsPath, verifyDatabase)
		}
		if err := out.result(found, err); err != nil {
			return err
		}
		return found.Err()
	}
	return command
}

func verifyExport(
	ctx context.Context, path string, checkpoints []store.Checkpoint, progress audit.Progress, pins []audit.Pin,
) (*audit.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	found, err := audit.VerifyExport(ctx, file, checkpoints, progress, pins...)
	return found, errors.Join(err, file.Close())
}

func auditExportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export",
		Short: "Write the audit trail, with its proposals and policies, to standard output",
		Long: "Write the audit trail, with its proposals and policies, to standard output. " +
			"Secret arguments are masked.\n" + readOnlyNote,
		Args: cobra.NoArgs,
	}
	settingsPath := configFlag(command)
	flags := command.Flags()
	from := flags.String("from", "", "begin with this `time` (RFC 3339) or day (YYYY-MM-DD, in UTC)")
	to := flags.String("to", "", "end before this `time`, or with this day")
	id := flags.String("id", "", "only this `proposal`, with its predecessors and successors")
	format := flags.String("format", string(audit.JSONL), "jsonl, which can be verified, or csv, for a spreadsheet")
	command.RunE = func(command *cobra.Command, _ []string) error {
		selection, err := audit.Select(*from, *to, *id)
		if err != nil {
			return err
		}
		ctx := command.Context()
		export := func(_ *settings.Settings, archive *store.Archive) (*audit.Report, error) {
			progress := auditProgress(command, "entries")
			return audit.Export(ctx, archive, selection, audit.Format(*format), command.OutOrStdout(), progress)
		}
		found, err := fromArchive(ctx, *settingsPath, export)
		if err != nil {
			return err
		}
		return found.Err()
	}
	return command
}

// auditProgress says nothing during a short run.
func auditProgress(command *cobra.Command, unit string) audit.Progress {
	limiter := rate.NewLimiter(rate.Every(auditProgressEvery), 1)
	limiter.Allow() // uses up the first token, so that the first line comes after a full interval
	return func(done int64) {
		if limiter.Allow() {
			command.PrintErrf("Read %s %s…\n", humanize.Comma(done), unit)
		}
	}
}
