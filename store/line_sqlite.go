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

// sqliteLine keeps its statements prepared. It does without contexts, each of which would cost a goroutine
// for every statement: the only wait is for the file's lock, and that has its own time-out.
type sqliteLine struct {
	pool     *sql.DB
	conn     *sql.Conn // nil until needed, and after a failure
	prepared *simplelru.LRU[string, *sql.Stmt]
}

func newSQLiteLine(pool *sql.DB) *sqliteLine {
	prepared, _ := simplelru.NewLRU(keptStatements, func(_ string, stmt *sql.Stmt) { _ = stmt.Close() }) // the size is positive
	return &sqliteLine{pool: pool, prepared: prepared}
}

func (l *sqliteLine) transact(ctx context.Context, work func(sender) ([]statement, error)) (err error) {
	if l.conn == nil {
		l.conn, err = l.pool.Conn(ctx)
	}
	if err == nil {
		err = l.send(statement{sql: "BEGIN IMMEDIATE"})
	}
	if err != nil {
		l.close()
		return fmt.Errorf("%w: %w", errUncertain, err)
	}
	writes, err := work(l)
	if err == nil {
		err = l.send(writes...)
	}
	if err == nil {
		if err = l.send(statement{sql: "COMMIT"}); err == nil {
			return nil
		}
		err = fmt.Errorf("%w: %w", errUncertain, err)
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && !slices.Contains(faultsOfAValue, failure.Code()&0xff) {
		err = fmt.Errorf("%w: %w", errUncertain, err)
	}
	if l.send(statement{sql: "ROLLBACK"}) != nil { // as a rule SQLite has already, but the connection cannot be trusted
		l.close()
	}
	return err
}

var faultsOfAValue = []int{codes.SQLITE_CONSTRAINT, codes.SQLITE_TOOBIG, codes.SQLITE_MISMATCH}

func (l *sqliteLine) send(statements ...statement) error {
	for _, s := range statements {
		if err := l.run(s); err != nil {
			return err
		}
	}
	return nil
}

func (l *sqliteLine) run(s statement) (err error) {
	stmt, kept := l.prepared.Get(s.sql)
	if !kept {
		if stmt, err = l.conn.PrepareContext(context.Background(), s.sql); err != nil {
			return err
		}
		l.prepared.Add(s.sql, stmt)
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

func (*sqliteLine) among(column string, keys []string) (string, any) {
	if len(keys) == 1 {
		return column + " = ?", keys[0]
	}
	list, _ := json.Marshal(keys) // they came from JSON, or are made of names and digits
	return column + " IN (SELECT value FROM json_each(?))", string(list)
}

// close has the pool discard the connection, and with it any transaction.
func (l *sqliteLine) close() {
	if l.prepared.Purge(); l.conn != nil {
		_ = l.conn.Raw(func(any) error { return driver.ErrBadConn })
		l.conn = nil
	}
}
