package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// keptStatements covers each table's statement for the usual numbers of rows.
const keptStatements = 192

// sqliteTransactor keeps its statements prepared. It does without contexts, each of which would cost a goroutine
// for every statement: the only wait is for the file's lock, and that has its own time-out.
type sqliteTransactor struct {
	pool     *sql.DB
	conn     *sql.Conn // nil until needed, and after a failure
	prepared *simplelru.LRU[string, *sql.Stmt]
}

func newSQLiteTransactor(pool *sql.DB) *sqliteTransactor {
	closeEvicted := func(_ string, stmt *sql.Stmt) { _ = stmt.Close() }
	prepared, _ := simplelru.NewLRU(keptStatements, closeEvicted) // the size is positive
	return &sqliteTransactor{pool: pool, prepared: prepared}
}

func (t *sqliteTransactor) transact(ctx context.Context, work func(sender) ([]statement, error)) (err error) {
	if t.conn == nil {
		t.conn, err = t.pool.Conn(ctx)
	}
	if err == nil {
		err = t.send(statement{sql: "BEGIN IMMEDIATE"})
	}
	if err != nil {
		t.close()
		return fmt.Errorf("%w: %w", errUncertain, err)
	}
	writes, err := work(t)
	if err == nil {
		err = t.send(writes...)
	}
	if err == nil {
		err = t.send(statement{sql: "COMMIT"})
		if err == nil {
			return nil
		}
		err = fmt.Errorf("%w: %w", errUncertain, err)
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	if ok && !slices.Contains(faultsOfAValue, failure.Code()&0xff) {
		err = fmt.Errorf("%w: %w", errUncertain, err)
	}
	// If this fails, SQLite has usually rolled back by itself, but the connection cannot be trusted.
	if err := t.send(statement{sql: "ROLLBACK"}); err != nil {
		t.close()
	}
	return err
}

var faultsOfAValue = []int{codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH}

func (t *sqliteTransactor) send(statements ...statement) error {
	for _, s := range statements {
		if err := t.run(s); err != nil {
			return err
		}
	}
	return nil
}

func (t *sqliteTransactor) run(s statement) (err error) {
	stmt, kept := t.prepared.Get(s.sql)
	if !kept {
		if stmt, err = t.conn.PrepareContext(context.Background(), s.sql); err != nil {
			return err
		}
		t.prepared.Add(s.sql, stmt)
	}
	if s.each == nil {
		_, err := stmt.Exec(s.args...)
		return err
	}
	result, err := stmt.Query(s.args...)
	if err != nil {
		return err
	}
	defer result.Close()
	return s.read(result)
}

func (*sqliteTransactor) among(column string, keys []string) (string, any) {
	if len(keys) == 1 {
		return column + " = ?", keys[0]
	}
	list, _ := json.Marshal(keys) // they came from JSON, or are made of names and digits
	return column + " IN (SELECT value FROM json_each(?))", string(list)
}

// close has the pool discard the connection, and with it any transaction.
func (t *sqliteTransactor) close() {
	t.prepared.Purge()
	if t.conn != nil {
		_ = t.conn.Raw(func(any) error { return driver.ErrBadConn })
		t.conn = nil
	}
}
