package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"gorm.io/gorm"
)

//go:embed migrations/*.sql
var migrations embed.FS

// goMigrations do the work that SQL cannot.
var goMigrations = map[int64]func(*gorm.DB, Rules) error{8: migration8, 15: migration15}

// migrationSQL is empty for a migration in Go.
func migrationSQL(version int64) string {
	names, _ := fs.Glob(migrations, fmt.Sprintf("migrations/%04d_*.sql", version)) // the pattern is valid
	if len(names) == 0 {
		return ""
	}
	text, _ := migrations.ReadFile(names[0]) // it is embedded
	return string(text)
}

// lockMigrations has replicas that start together migrate one at a time. The number spells "counters".
const lockMigrations = "SELECT pg_advisory_xact_lock(7165074649429406323)"

// migrate brings the schema up to date in one transaction, so that a failure changes nothing.
func migrate(ctx context.Context, c connections, rules Rules) error {
	version, err := catalogOf(c.reader).version(ctx)
	if err != nil {
		return err
	}
	if version >= NewestSchema {
		return checkSchema(version)
	}
	lock := "SELECT 1" // SQLite locks the file as the transaction begins
	if c.shared() {
		lock = lockMigrations
	}
	return c.inTransaction(ctx, lock, func(tx *gorm.DB) error {
		tables := catalogOf(tx)
		version, err := tables.version(ctx) // another replica may have been first
		if err != nil {
			return err
		}
		if version >= NewestSchema {
			return checkSchema(version)
		}
		if err := tables.checkNames(ctx, version); err != nil {
			return err
		}
		if version > 0 && c.shared() { // running replicas wait, and then see the new version
			if err := tx.Exec("LOCK TABLE head").Error; err != nil {
				return err
			}
		}
		if err := migrateFrom(ctx, tx, rules, version); err != nil {
			return err
		}
		return lockOutOldPrograms(ctx, tables, version)
	})
}

func migrateFrom(ctx context.Context, tx *gorm.DB, rules Rules, version int64) error {
	const createTable = "CREATE TABLE IF NOT EXISTS countersign_migrations (version BIGINT PRIMARY KEY)"
	if err := tx.Exec(createTable).Error; err != nil {
		return err
	}
	for next := version + 1; next <= NewestSchema; next++ {
		if err := applyMigration(ctx, tx, rules, next); err != nil {
			return fmt.Errorf("migration %d: %w", next, err)
		}
	}
	return tx.Exec("INSERT INTO countersign_migrations VALUES (?)", NewestSchema).Error
}

func applyMigration(ctx context.Context, tx *gorm.DB, rules Rules, version int64) error {
	if work := goMigrations[version]; work != nil {
		return work(tx, rules)
	}
	_, err := tx.Statement.ConnPool.ExecContext(ctx, migrationSQL(version))
	return err
}

// lockOutOldPrograms makes programs for schema 6 and before stop with "run a newer Countersign". They read
// goose_db_version, which it leaves alone if any row there may be another program's.
func lockOutOldPrograms(ctx context.Context, tables catalog, migratedFrom int64) error {
	found, err := tables.ask(ctx, tables.hasColumn, "goose_db_version", "version_id")
	if err != nil || !found || migratedFrom == 0 || migratedFrom >= firstSchemaWithKeys {
		return err
	}
	const insert = `INSERT INTO goose_db_version (version_id, is_applied) SELECT %[1]d, TRUE
		WHERE (SELECT count(*) = %[2]d + 1 AND max(version_id) = %[2]d FROM goose_db_version)`
	_, err = tables.db.ExecContext(ctx, fmt.Sprintf(insert, NewestSchema, migratedFrom))
	return err
}
