package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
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
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		options = append(options, goose.WithSessionLocker(locker))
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
