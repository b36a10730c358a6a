package engine

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/store"
)

func logChange(ctx context.Context, log *slog.Logger, change store.Change) {
	for _, entry := range change.Entries {
		logEntry(ctx, log, entry)
	}
	for _, warning := range change.Warnings {
		if warning.Proposal == "" {
			log.Warn(warning.Title)
		} else {
			log.Warn(warning.Title, "proposal", warning.Proposal, "action", warning.Action)
		}
	}
}

// logEntry can leak nothing, since an entry holds only names and codes.
func logEntry(ctx context.Context, log *slog.Logger, entry store.Entry) {
	fields := []slog.Attr{
		slog.String("proposal", string(entry.Proposal)),
		slog.String("agent", string(entry.Agent)),
		slog.String("action", string(entry.Action)),
		slog.String("state", string(entry.State)),
		slog.String("by", string(entry.By)),
		slog.String("codes", strings.Join(entry.Codes, ",")),
	}
	fields = slices.DeleteFunc(fields, func(field slog.Attr) bool { return field.Value.String() == "" })
	log.LogAttrs(ctx, slog.LevelInfo, string(entry.Event), fields...)
}
