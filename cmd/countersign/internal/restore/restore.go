// Package restore puts a backup into service.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/recovery"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Options say what to restore. The first two are required.
type Options struct {
	Settings *settings.Settings
	Clock    clockwork.Clock
	// File is an SQLite backup, which is left as it is. Without one, the copy must be in place already.
	File string
	// Snapshot declares that the database is a copy, although nothing in it says so.
	Snapshot bool
	// LostKey erases whatever can be read only with a data key that is missing.
	LostKey bool
}

var errNotACopy = errors.New("the database is not known to be a copy, so nothing was changed; " +
	"if it came from a snapshot or a point-in-time recovery, add --snapshot")

// Run ends whatever was open in the backup, and only then lets servers use it.
func Run(ctx context.Context, o Options) (_ recovery.Restoration, err error) {
	rules, err := o.Settings.LoadPolicy()
	if err != nil {
		return recovery.Restoration{}, err
	}
	if err := o.putInPlace(ctx); err != nil {
		return recovery.Restoration{}, err
	}
	db, err := store.OpenToRestore(ctx, o.Settings.Database, lifecycle.Rules{})
	if err != nil {
		return recovery.Restoration{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := o.requireCopy(ctx, db); err != nil {
		return recovery.Restoration{}, err
	}
	unreadable, err := o.useKeys(ctx, db)
	if err != nil {
		return recovery.Restoration{}, fmt.Errorf(
			"%w\nthe copy is in place, so run `countersign restore` again with no file",
			o.Settings.ExplainKeyFault(err))
	}
	config := gate.Config{Policy: rules, Store: db, Clock: o.Clock, Log: slog.New(slog.DiscardHandler)}
	done, err := gate.Restore(ctx, config, unreadable)
	if err != nil {
		return done, fmt.Errorf("%w\nto finish, run `countersign restore` with no file", err)
	}
	return done, nil
}

// useKeys returns the proposals that cannot be read without a lost key.
func (o Options) useKeys(ctx context.Context, db *store.Store) ([]policy.ID, error) {
	err := db.UseKeys(ctx, o.Settings.DataKeys())
	if !o.LostKey || (err != nil && !errors.Is(err, store.ErrNoKey)) {
		return nil, err
	}
	if err != nil {
		if err := db.ForgetKeys(ctx); err != nil {
			return nil, err
		}
		if err := db.UseKeys(ctx, o.Settings.DataKeys()); err != nil {
			return nil, err
		}
	}
	return db.WithoutIntent(ctx)
}

func (o Options) putInPlace(ctx context.Context) error {
	database := o.Settings.Database
	switch {
	case o.File == "":
		schema, err := store.Examine(ctx, database)
		if err == nil && schema.Version == 0 {
			return errors.New("the database is missing or empty: " +
				"name an SQLite backup, or load a dump with pg_restore first")
		}
		return err
	case store.IsURL(database):
		return errors.New("the database is PostgreSQL: " +
			"load the dump with pg_restore, and then run `countersign restore` with no file")
	}
	err := store.Backup(ctx, o.File, database)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w\nstop the server, and move the database away with its -wal and -shm files", err)
	}
	return err
}

func (o Options) requireCopy(ctx context.Context, db *store.Store) error {
	copied, err := db.IsCopy(ctx)
	switch {
	case err != nil || copied:
		return err
	case o.Snapshot:
		return db.MarkAsCopy(ctx, o.Clock.Now())
	default:
		return errNotACopy
	}
}
