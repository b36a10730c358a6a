package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// Schema compares a database with this program.
type Schema struct {
	Version int64 // zero until the first start
	Newest  int64 // what [Open] migrates to
}

// Examine reads the version of a database's schema. It creates nothing, migrates nothing, and holds up no writer.
// The process must not have the same SQLite file open, since closing a file drops the process's locks on it.
func Examine(ctx context.Context, database string) (Schema, error) {
	examine := examineSQLite
	if IsURL(database) {
		examine = examinePostgres
	}
	version, err := examine(ctx, database)
	return Schema{version, NewestSchema}, err
}

func examineSQLite(ctx context.Context, path string) (version int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0) // as the server must be able to
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return 0, err
	}
	if err != nil {
		return 0, err
	}
	if err := file.Close(); err != nil {
		return 0, err
	}

	pool, err := openReadOnly(path)
	if err != nil {
		return 0, err
	}
	defer pool.Close()

	return examineTables(ctx, sqliteCatalog(pool))
}

func examineTables(ctx context.Context, tables catalog) (int64, error) {
	version, err := tables.version(ctx)
	if err != nil {
		return 0, err
	}
	return version, tables.checkNames(ctx, version)
}

func openReadOnly(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options := url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}}
	if _, err := os.Stat(path + "-wal"); errors.Is(err, fs.ErrNotExist) {
		options.Set("immutable", "1") // nobody is writing, and even a reader would leave a log and its index behind
	}
	return openSQLite(path, options)
}

func examinePostgres(ctx context.Context, address string) (version int64, err error) {
	pool, _, err := dialPostgres(address)
	if err != nil {
		return 0, err
	}
	defer pool.Close()

	if err := tryTransaction(ctx, pool); err != nil {
		return 0, err
	}
	if version, err = examineTables(ctx, postgresCatalog(pool)); err != nil {
		return version, err
	}
	if err := examineSession(ctx, pool, version); err != nil {
		return version, err
	}
	return version, examineConnectionLimit(ctx, pool)
}

var (
	// ErrNoRights means that the user cannot do with Countersign's tables all that a server does.
	ErrNoRights = errors.New("the user may not write to Countersign's tables")
	// ErrFewConnections means that the user's connection limit is below what one replica opens.
	ErrFewConnections = errors.New("the user's connection limit is too low")
)

// selectMayWrite tries each right apart, since a list of them is satisfied by any one.
const selectMayWrite = `SELECT bool_and(coalesce(has_table_privilege(to_regclass(name), right_name), false))
	FROM (VALUES ('head', 'UPDATE'), ('jobs', 'SELECT'), ('jobs', 'INSERT'), ('jobs', 'UPDATE'), ('jobs', 'DELETE'),
		('replicas', 'DELETE')) AS needed (name, right_name)`

func examineSession(ctx context.Context, pool *sql.DB, version int64) error {
	var readOnly, mayCreate, mayWrite bool
	var databaseTime int64
	asked := time.Now()
	err := pool.QueryRowContext(ctx, `SELECT
		current_setting('transaction_read_only')::boolean,
		coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
		(`+selectMayWrite+`), `+selectClock,
	).Scan(&readOnly, &mayCreate, &mayWrite, &databaseTime)
	switch {
	case err != nil:
		return err
	case readOnly:
		return errors.New("the connection is read-only")
	case version < NewestSchema && !mayCreate:
		return errors.New("the user has no schema in which to create tables")
	case version > 0 && !mayWrite:
		return ErrNoRights
	default:
		return compareClocks(asked, time.UnixMicro(databaseTime), time.Now())
	}
}

// examineConnectionLimit passes any limit behind a pooler, which makes its clients wait for a connection.
func examineConnectionLimit(ctx context.Context, pool *sql.DB) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	var pooled bool
	err = conn.Raw(func(driverConn any) error {
		_, pooled = driverConn.(pooledConn)
		return nil
	})
	if err != nil || pooled {
		return err
	}
	const needed = maxReaders + 1
	var limit int
	err = conn.QueryRowContext(ctx, "SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user").Scan(&limit)
	if err == nil && limit >= 0 && limit < needed {
		return fmt.Errorf("%w: it is %d, and each replica opens up to %d", ErrFewConnections, limit, needed)
	}
	return err
}

// ErrNoTransactions means that the server takes connections, but not a transaction as the writer begins it.
var ErrNoTransactions = errors.New("it refuses a transaction")

func tryTransaction(ctx context.Context, pool *sql.DB) error {
	if err := pool.PingContext(ctx); err != nil {
		return err
	}
	tx, err := pool.BeginTx(ctx, nil)
	if err == nil {
		_, err = tx.ExecContext(ctx, prepareToWrite)
		err = errors.Join(err, tx.Rollback())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoTransactions, err)
	}
	return nil
}
