// Package storetest gives tests real, empty databases: SQLite files, and a PostgreSQL server of their own.
package storetest

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/store"
)

var (
	shared *Server
	start  = sync.OnceValue(func() (err error) {
		shared, err = startPostgres(sharedSettings()...)
		return err
	})
	databases atomic.Int64
)

// Main runs a package's tests, and then stops PostgreSQL if they started it. Call it from TestMain.
func Main(m *testing.M) {
	tuneProcess()
	m.Run()
	if shared != nil {
		shared.remove()
	}
}

// Each runs the test on each database, in parallel.
func Each(t *testing.T, test func(t *testing.T, db Database)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, SQLite(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Postgres(t))
	})
}

// EachInBubble is Each inside [synctest.Test]: the clock is fake, and stands still while the database works.
func EachInBubble(t *testing.T, test func(t *testing.T, db Database)) {
	t.Helper()
	Each(t, func(t *testing.T, db Database) { synctest.Test(t, func(t *testing.T) { test(t, db) }) })
}

// DataKey is a value for the `data_key` setting.
const DataKey = "the-data-key-of-the-tests-0123456789"

// Key is [DataKey] as the store takes it.
var Key = store.NewDataKey(DataKey)

// Rules are those that a server opens its store with.
var Rules store.Rules = lifecycle.Rules{}

// Database is a value for the `database` setting.
type Database string

// SQLite returns a file that does not exist yet.
func SQLite(tb testing.TB) Database {
	return Database(filepath.Join(sqliteFolder(tb), "countersign.db"))
}

// Postgres returns an empty schema. Without PostgreSQL's programs it skips the test or, if CI is true, fails it.
func Postgres(tb testing.TB) Database {
	tb.Helper()
	needProgram(tb, start())
	schema := fmt.Sprintf("test_%d", databases.Add(1))
	shared.Database.Exec(tb, "CREATE SCHEMA "+schema)
	return shared.Database + Database("&search_path="+schema)
}

// IsPostgres reports which kind of database this is.
func (d Database) IsPostgres() bool { return store.IsURL(string(d)) }

// Open opens a store that is closed when the test ends.
func (d Database) Open(tb testing.TB, keys ...store.DataKey) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), string(d), Rules, keys...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

// Exec runs SQL behind the store's back.
func (d Database) Exec(tb testing.TB, statement string) {
	tb.Helper()
	if schema := d.reusable(); schema != nil {
		schema.altered.Store(true)
	}
	d.behind(tb, statement, func(db *sql.DB) error {
		_, err := db.Exec(statement)
		return err
	})
}

// Count runs a query for one number behind the store's back.
func (d Database) Count(tb testing.TB, query string) (count int) {
	tb.Helper()
	if schema := d.reusable(); schema != nil {
		if err := schema.pool.QueryRow(query).Scan(&count); err != nil {
			tb.Fatalf("%s: %v", query, err)
		}
		return count
	}
	d.behind(tb, query, func(db *sql.DB) error { return db.QueryRow(query).Scan(&count) })
	return count
}

func (d Database) behind(tb testing.TB, statement string, run func(*sql.DB) error) {
	tb.Helper()
	driver, source := "pgx", string(d)+"&default_query_exec_mode=simple_protocol" // which a pooler carries too
	if !d.IsPostgres() {
		driver, source = "sqlite", string(d)+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, source)
	if err == nil {
		defer db.Close()
		err = run(db)
	}
	if err != nil {
		tb.Fatalf("%s: %v", statement, err)
	}
}

// FailAudit makes every write of an audit entry that holds the text fail, until restore is called.
func (d Database) FailAudit(tb testing.TB, text string) (restore func()) {
	tb.Helper()
	create := `CREATE TRIGGER failing BEFORE INSERT ON audit_entries WHEN NEW.entry LIKE '%%%s%%'
		BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`
	drop := `DROP TRIGGER failing`
	if d.IsPostgres() {
		create = `ALTER TABLE audit_entries ADD CONSTRAINT failing CHECK (entry NOT LIKE '%%%s%%') NOT VALID`
		drop = `ALTER TABLE audit_entries DROP CONSTRAINT failing`
	}
	d.Exec(tb, fmt.Sprintf(create, text))
	return func() { d.Exec(tb, drop) }
}
