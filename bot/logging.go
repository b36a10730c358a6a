package bot

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/store"
)

// logEntry can leak nothing, since an entry holds only names and codes.
func logEntry(ctx context.Context, log *slog.Logger, entry store.Entry) {
	fields := []slog.Attr{
		slog.String("proposal", string(entry.Proposal)), slog.String("agent", string(entry.Agent)), slog.String("action", string(entry.Action)),
		slog.String("state", string(entry.State)), slog.String("by", string(entry.By)), slog.String("codes", strings.Join(entry.Codes, ",")),
	}
	log.LogAttrs(ctx, slog.LevelInfo, string(entry.Event), slices.DeleteFunc(fields, func(field slog.Attr) bool { return field.Value.String() == "" })...)
}
