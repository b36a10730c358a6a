package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, c connections) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	var options []goose.ProviderOption
	if c.shared() { // replicas may start together
		options = append(options, goose.WithSessionLocker(migrationLock{}))
	}
	pool, err := c.reader.DB()
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(c.dialect, pool, files, options...)
	if err != nil {
		return err
	}

	// Unlike the calls that check for pending migrations, this one holds the lock while it makes goose's own table.
	current, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	if newest := sources[len(sources)-1].Version; current > newest {
		return fmt.Errorf("its schema is version %d, and this program knows up to %d: run a newer Countersign", current, newest)
	}
	_, err = provider.Up(ctx)
	return err
}

// migrationLock queues for its turn. Goose's own lock polls, at a cost of a second for each replica ahead.
type migrationLock struct{}

const migrationLockKey int64 = 0x636f756e74657273 // "counters"

func (migrationLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock($1)", migrationLockKey)
	return err
}

func (migrationLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "SELECT pg_advisory_unlock($1)", migrationLockKey)
	return err
}
