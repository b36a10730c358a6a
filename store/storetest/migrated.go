package storetest

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/store"
)

// EachMigrated is [Each] with databases that already have their tables. Migrating costs more than most tests do.
// It runs on those that [Databases] picks. It does not work inside a [testing/synctest] bubble.
func EachMigrated(t *testing.T, test func(t *testing.T, db Database)) {
	t.Helper()
	sqlite, postgres := Databases(t)
	if sqlite {
		t.Run("sqlite", func(t *testing.T) {
			t.Parallel()
			test(t, migratedSQLite(t))
		})
	}
	if postgres {
		t.Run("postgres", func(t *testing.T) {
			t.Parallel()
			test(t, migratedPostgres(t))
		})
	}
}

// migrate stops short of what [store.Open] does next, which is to tie the rows to this database and its keys.
func (d Database) migrate() error {
	s, err := store.OpenToRestore(context.Background(), string(d), Rules)
	if err != nil {
		return err
	}
	return s.Close()
}

// sqliteTemplate holds the bytes of a file that has just been migrated.
var sqliteTemplate = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "countersign-template-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "template.db")
	if err := Database(file).migrate(); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
})

func migratedSQLite(tb testing.TB) Database {
	tb.Helper()
	template, err := sqliteTemplate()
	if err != nil {
		tb.Fatal(err)
	}
	db := SQLite(tb)
	if err := os.WriteFile(string(db), template, 0o600); err != nil {
		tb.Fatal(err)
	}
	return db
}

// reusableSchema is a migrated schema that serves one test after another, since PostgreSQL cannot copy one cheaply.
type reusableSchema struct {
	database Database
	// pool stays open, because each new connection is a new process.
	pool *sql.DB
	// reset is the SQL that brings each table back to the rows that the migrations left.
	reset string
	// altered is set by [Database.Exec], after which the tables may not be those of the migrations.
	altered atomic.Bool
}

var (
	// reusableSchemas maps a [Database] to its *reusableSchema.
	reusableSchemas sync.Map
	idleSchemas     = make(chan *reusableSchema, 64)
)

// reusable is nil for any other database.
func (d Database) reusable() *reusableSchema {
	found, _ := reusableSchemas.Load(d)
	schema, _ := found.(*reusableSchema)
	return schema
}

func migratedPostgres(tb testing.TB) Database {
	tb.Helper()
	var schema *reusableSchema
	select {
	case schema = <-idleSchemas:
	default:
		schema = newReusableSchema(tb)
	}
	tb.Cleanup(func() { schema.release(tb) })
	return schema.database
}

// writeReset has PostgreSQL write the SQL that restores the present rows of each table.
const writeReset = `
	SELECT string_agg(format(
		'DELETE FROM %1$I; INSERT INTO %1$I SELECT * FROM json_populate_recordset(NULL::%1$I, %2$L);',
		tablename, pg_temp.rows_of(tablename)), ' ')
	FROM pg_tables WHERE schemaname = current_schema()`

const createRowsOf = `
	CREATE FUNCTION pg_temp.rows_of(name name, OUT rows json) LANGUAGE plpgsql
	AS $$ BEGIN EXECUTE format('SELECT json_agg(t) FROM %I t', name) INTO rows; END $$`

func newReusableSchema(tb testing.TB) *reusableSchema {
	tb.Helper()
	db := Postgres(tb)
	if err := db.migrate(); err != nil {
		tb.Fatal(err)
	}
	pool, err := sql.Open("pgx", string(db)+"&default_query_exec_mode=simple_protocol")
	if err != nil {
		tb.Fatal(err)
	}
	pool.SetMaxOpenConns(1) // the temporary function belongs to a connection
	schema := &reusableSchema{database: db, pool: pool}
	_, err = pool.Exec(createRowsOf)
	if err == nil {
		err = pool.QueryRow(writeReset).Scan(&schema.reset)
	}
	if err != nil {
		tb.Fatal(errors.Join(err, pool.Close()))
	}
	reusableSchemas.Store(db, schema)
	return schema
}

// release offers the schema to the next test, if it can be made as new.
func (s *reusableSchema) release(tb testing.TB) {
	if !s.altered.Load() && !tb.Failed() {
		if _, err := s.pool.Exec(s.reset); err != nil {
			tb.Errorf("reset the schema: %v", err)
		} else if s.offer() {
			return
		}
	}
	reusableSchemas.Delete(s.database)
	_ = s.pool.Close()
}

func (s *reusableSchema) offer() (taken bool) {
	select {
	case idleSchemas <- s:
		return true
	default:
		return false
	}
}
