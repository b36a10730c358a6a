package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/libtnb/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

const (
	maxReaders  = 8
	busyTimeout = "5000" // milliseconds, on SQLite
)

// connections keeps the writer's one connection apart from the readers', so that reads never delay a commit.
type connections struct {
	postgres        bool
	writing, reader *gorm.DB
	pools           []*sql.DB
	transactor      transactor
	// builder executes nothing: it writes the SQL that the transactor sends.
	builder *gorm.DB
}

// IsURL reports whether a `database` setting names a PostgreSQL server rather than a file.
func IsURL(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

type dialer func(database string) (*sql.DB, gorm.Dialector, error)

func connect(ctx context.Context, database string) (connections, error) {
	c := connections{postgres: IsURL(database)}
	if err := c.open(ctx, database); err != nil {
		return c, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *connections) open(ctx context.Context, database string) (err error) {
	toRead, toWrite := dialSQLite, dialSQLite
	if c.postgres {
		toRead, toWrite = dialPostgres, dialPostgresToWrite
	}
	var writerPool *sql.DB
	if c.writing, writerPool, err = c.openPool(ctx, database, toWrite, 1); err != nil {
		return err
	}
	if c.reader, _, err = c.openPool(ctx, database, toRead, maxReaders); err != nil {
		return err
	}
	c.builder = c.writing.Session(&gorm.Session{DryRun: true})
	if c.postgres {
		c.transactor = postgresTransactor{pool: writerPool}
		return nil
	}

	// SQLite's transactor holds on to its connection, so it needs a pool of its own.
	_, ownPool, err := c.openPool(ctx, database, toWrite, 1)
	if err != nil {
		return err
	}
	c.transactor = newSQLiteTransactor(ownPool)
	return nil
}

func (c *connections) openPool(ctx context.Context, database string, dial dialer, size int) (*gorm.DB, *sql.DB, error) {
	pool, dialector, err := dial(database)
	if err != nil {
		return nil, nil, err
	}
	c.pools = append(c.pools, pool)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	if err := pool.PingContext(ctx); err != nil {
		return nil, nil, err
	}
	db, err := gorm.Open(dialector, &gorm.Config{
		Logger:                 logger.Discard, // its log would quote values
		SkipDefaultTransaction: true,
		DisableAutomaticPing:   true,
	})
	return db, pool, err
}

func (c connections) close() error {
	var errs []error
	if c.transactor != nil {
		c.transactor.close()
	}
	for _, pool := range c.pools {
		errs = append(errs, pool.Close())
	}
	return errors.Join(errs...)
}

func dialSQLite(path string) (*sql.DB, gorm.Dialector, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	if err := createPrivately(path); err != nil {
		return nil, nil, err
	}
	options := url.Values{
		"_pragma": {
			"busy_timeout(" + busyTimeout + ")", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)",
			"secure_delete(ON)", "temp_store(MEMORY)",
		},
		"_txlock": {"immediate"},
	}
	pool, err := openSQLite(path, options)
	return pool, sqlite.New(sqlite.Config{Conn: pool}), err
}

func openSQLite(absolutePath string, options url.Values) (*sql.DB, error) {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(absolutePath), "/")
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}
	return sql.Open(sqlite.DriverName, dsn.String())
}

// createPrivately creates the file before SQLite does, since SQLite would let everyone read it. It leaves an
// existing file unopened, since closing it would drop this process's locks on it.
func createPrivately(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// shared reports whether other replicas can be using the database.
func (c connections) shared() bool { return c.postgres }

// rowQuery is a query for one row.
type rowQuery interface {
	QueryRowContext(ctx context.Context, args ...any) *sql.Row
}

func (c connections) prepare(ctx context.Context, query string) (rowQuery, error) {
	if c.shared() {
		return unprepared{c.reader.ConnPool, query}, nil
	}
	return c.reader.ConnPool.PrepareContext(ctx, query)
}
