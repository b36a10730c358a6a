package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

const defaultReportPeriod = 30 * measure.Day

func reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report",
		Short: "Show how well review is working",
		Long: "Show how well review is working: waits, rejections and edits, trouble, overrides and workload.\n" +
			readOnlyNote,
		Example: "  countersign report --by action\n  countersign report --from 2026-03-01 --to 2026-03-31 --json",
		Args:    cobra.NoArgs,
	}
	settingsPath := configFlag(command)
	out := outputFlag(command)
	from := command.Flags().String("from", "",
		"the period's start: a `date` in UTC, or an RFC 3339 time (default 30 days before its end)")
	to := command.Flags().String("to", "", "its last `date`, or the time before which it ends (default now)")
	by := command.Flags().String("by", string(measure.ByTier), "break the figures down by `tier|group|action`")
	command.RunE = func(command *cobra.Command, _ []string) error {
		now := time.Now().UTC()
		dimension, err := measure.ParseDimension(*by)
		if err != nil {
			return fmt.Errorf("--by: %w", err)
		}
		period, err := reportPeriod(*from, *to, now)
		if err != nil {
			return err
		}
		read := func(_ *settings.Settings, archive *store.Archive) (report, error) {
			return measure.Read(command.Context(), archive.MeasureSource(), period, dimension, now)
		}
		return out.result(fromArchive(command.Context(), *settingsPath, read))
	}
	return command
}

func reportPeriod(from, to string, now time.Time) (measure.Period, error) {
	start, startErr := audit.ParseMoment("--from", from, 0)
	end, endErr := audit.ParseMoment("--to", to, 1)
	period := measure.Period{To: cmp.Or(end, now)}
	period.From = cmp.Or(start, period.To.Add(-defaultReportPeriod))
	if err := errors.Join(startErr, endErr); err != nil || period.From.Before(period.To) {
		return period, err
	}
	return period, fmt.Errorf("--from must be before the period's end, %s", period.To.Format(time.RFC3339))
}
