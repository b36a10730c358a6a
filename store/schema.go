package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"
)

const (
	// NewestSchema is the version that [Open] migrates to.
	NewestSchema            int64 = 15
	firstSchemaWithKeys     int64 = 7
	firstSchemaWithOwnNames int64 = 9

	selectSchema = "SELECT coalesce(max(version), 0) FROM countersign_migrations"
)

// ErrNewerSchema means that a newer program has migrated the database.
var ErrNewerSchema = errors.New("run a newer Countersign")

func checkSchema(version int64) error {
	if version > NewestSchema {
		return fmt.Errorf("its schema is version %d, and this program knows up to %d: %w",
			version, NewestSchema, ErrNewerSchema)
	}
	return nil
}

// NameTakenError means that another program has tables with names that Countersign needs.
type NameTakenError struct {
	Tables []string
	Fix    string
}

// Problem is the error without its fix.
func (e *NameTakenError) Problem() string {
	return "another program has tables with names that Countersign needs (" + strings.Join(e.Tables, ", ") + ")"
}

func (e *NameTakenError) Error() string { return e.Problem() + ": " + e.Fix }

// catalog asks a database what it holds.
type catalog struct {
	db gorm.ConnPool
	// hasColumn takes a table and a column. hasTable takes a name, and looks only where new tables would go.
	hasColumn, hasTable string
	// ownPlace says how to get away from other programs' tables.
	ownPlace string
}

func sqliteCatalog(db gorm.ConnPool) catalog {
	return catalog{
		db:        db,
		hasColumn: "SELECT count(*) > 0 FROM pragma_table_info($1) WHERE name = $2",
		hasTable:  "SELECT count(*) > 0 FROM sqlite_schema WHERE name = $1 COLLATE NOCASE",
		ownPlace:  "set `database` to a file of Countersign's own",
	}
}

func postgresCatalog(db gorm.ConnPool) catalog {
	return catalog{
		db:        db,
		hasColumn: "SELECT count(*) > 0 FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = $2",
		hasTable:  "SELECT to_regclass(quote_ident(current_schema()) || '.' || $1) IS NOT NULL",
		ownPlace: "give Countersign a database or a schema of its own, " +
			"with a user that no other program shares: " +
			"CREATE SCHEMA countersign AUTHORIZATION its_user; ALTER ROLE its_user SET search_path = countersign; " +
			"then have any pooler reconnect",
	}
}

func catalogOf(db *gorm.DB) catalog {
	if db.Name() == "postgres" {
		return postgresCatalog(db.Statement.ConnPool)
	}
	return sqliteCatalog(db.Statement.ConnPool)
}

func (c catalog) ask(ctx context.Context, query string, args ...any) (yes bool, err error) {
	err = c.db.QueryRowContext(ctx, query, args...).Scan(&yes)
	return yes, err
}

// earlySchemas has a column that each version up to 6 added. Those versions are recorded only in
// goose_db_version, where any row may be another program's. Migration 5 adds none, and can be run twice.
var earlySchemas = []struct {
	version       int64
	table, column string
}{
	{1, "head", "last_job"},
	{2, "head", "pauses"},
	{3, "proposals", "erase_at"},
	{4, "sessions", "expires_at"},
	{6, "proposals", "in_doubt"},
}

// version is zero for a database that Countersign has not set up.
func (c catalog) version(ctx context.Context) (version int64, err error) {
	recorded, err := c.ask(ctx, c.hasColumn, "countersign_migrations", "version")
	if err != nil {
		return 0, err
	}
	if recorded {
		err = c.db.QueryRowContext(ctx, selectSchema).Scan(&version)
		return version, err
	}
	for _, schema := range earlySchemas {
		if found, err := c.ask(ctx, c.hasColumn, schema.table, schema.column); err != nil || !found {
			return version, err
		}
		version = schema.version
	}
	return version, nil
}

var errNotSetUp = errors.New("it has none of Countersign's tables")

// requireVersion is version for a database that must have been set up.
func (c catalog) requireVersion(ctx context.Context) (int64, error) {
	version, err := c.version(ctx)
	if err == nil && version == 0 {
		return 0, errNotSetUp
	}
	return version, err
}

var newTable = regexp.MustCompile(`(?:CREATE TABLE|RENAME TO) (\w+)`)

// checkNames returns a [*NameTakenError] if a migration after that version would make a table that exists.
func (c catalog) checkNames(ctx context.Context, version int64) error {
	var taken []string
	for next := version + 1; next <= NewestSchema; next++ {
		for _, match := range newTable.FindAllStringSubmatch(migrationSQL(next), -1) {
			exists, err := c.ask(ctx, c.hasTable, match[1])
			if err != nil {
				return err
			}
			if exists {
				taken = append(taken, match[1])
			}
		}
	}
	if len(taken) == 0 {
		return nil
	}
	slices.Sort(taken)
	if version > 0 { // a new place would be empty
		return &NameTakenError{taken, "rename those tables, or move them or Countersign's to another schema"}
	}
	return &NameTakenError{taken, c.ownPlace}
}
