package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

func database(ctx context.Context, loaded *settings.Settings) bot.Finding {
	kind := "SQLite"
	fix := "set `database` to Countersign's own file, in a folder that exists, and let this user write to both"
	if store.IsURL(loaded.Database) {
		kind = "PostgreSQL"
		fix = "check that the server is up, " +
			"and that the URL in `database` names the primary and a user who may create tables"
	}
	finding := bot.Finding{Subject: "database"}
	schema, err := store.Examine(ctx, loaded.Database)
	taken, isTaken := errors.AsType[*store.NameTakenError](err)
	switch {
	case isTaken:
		finding.Seen = kind + ": " + taken.Problem()
		finding.Fix = taken.Fix
	case errors.Is(err, store.ErrClockSkew):
		finding.Seen = kind + ": " + err.Error()
		finding.Fix = "synchronise both clocks, such as with NTP; until then a server on this machine decides nothing"
	case errors.Is(err, store.ErrNoRights):
		finding.Seen = kind + ": " + err.Error()
		finding.Fix = "grant it SELECT, INSERT, UPDATE and DELETE on all of them"
	case errors.Is(err, store.ErrFewConnections):
		finding.Seen = kind + ": " + err.Error()
		finding.Fix = "raise it with ALTER ROLE … CONNECTION LIMIT, or connect through a pooler"
	case errors.Is(err, store.ErrNoTransactions):
		finding.Seen = kind + ": " + cause(err)
		finding.Fix = "connect directly, or through a pooler in transaction or session mode (PgBouncer's pool_mode)"
	case err != nil:
		finding.Seen = kind + ": " + cause(err)
		finding.Fix = fix
	case schema.Version > schema.Newest:
		finding.Seen = fmt.Sprintf("%s, with schema version %d, and this program knows up to %d",
			kind, schema.Version, schema.Newest)
		finding.Fix = "run a newer Countersign"
	case schema.Version == 0:
		finding.Seen = kind + ", which the first start will set up"
	case schema.Version < schema.Newest:
		finding.Seen = kind + ", which the next start will migrate"
	default:
		finding.Seen, finding.Fix = examineContents(ctx, loaded, kind, fix)
	}
	return finding
}

// examineContents opens a database whose schema is current, to try the data keys and to see if it is a backup.
func examineContents(ctx context.Context, loaded *settings.Settings, kind, generalFix string) (seen, fix string) {
	copied, err := isCopy(ctx, loaded)
	switch {
	case errors.Is(err, store.ErrNoKey):
		seen, fix, _ = strings.Cut(loaded.ExplainKeyFault(err).Error(), "\n")
		return seen, fix
	case err != nil:
		return kind + ": " + cause(err), generalFix
	case copied:
		return kind + ", a copy from a backup", "run `countersign restore` before you start a server"
	default:
		return kind + ", up to date", ""
	}
}

func isCopy(ctx context.Context, loaded *settings.Settings) (bool, error) {
	archive, err := store.OpenArchive(ctx, loaded.Database, loaded.DataKeys()...)
	if err != nil {
		return false, err
	}
	copied, err := archive.IsCopy(ctx)
	return copied, errors.Join(err, archive.Close())
}
