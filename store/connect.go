package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

const (
	maxReaders  = 8
	busyTimeout = "5000" // milliseconds, on SQLite
)

// connections keeps the writer's one connection apart from the readers', so that reads never delay a commit.
type connections struct {
	dialect         goose.Dialect
	writing, reader *gorm.DB
	pools           []*sql.DB
	line            line
	// builder executes nothing: it writes the SQL that the line sends.
	builder *gorm.DB
}

// IsURL reports whether a `database` setting names a PostgreSQL server rather than a file.
func IsURL(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

func connect(ctx context.Context, database string) (connections, error) {
	c, dial := connections{dialect: goose.DialectSQLite3}, dialSQLite
	if IsURL(database) {
		c.dialect, dial = goose.DialectPostgres, dialPostgres
	}
	open := func(size int) (*gorm.DB, error) {
		pool, dialector, err := dial(database)
		if err != nil {
			return nil, err
		}
		c.pools = append(c.pools, pool)
		pool.SetMaxOpenConns(size)
		pool.SetMaxIdleConns(size)
		if err := pool.PingContext(ctx); err != nil {
			return nil, err
		}
		return gorm.Open(dialector, &gorm.Config{
			Logger:                 logger.Discard, // its lines quote values
			SkipDefaultTransaction: true,
			DisableAutomaticPing:   true,
		})
	}
	var err error
	if c.writing, err = open(1); err == nil {
		c.reader, err = open(maxReaders)
	}
	if err == nil && !c.shared() { // its line keeps a connection to itself
		_, err = open(1)
	}
	if err != nil {
		return c, errors.Join(err, c.close())
	}
	if c.shared() {
		c.line = &postgresLine{pool: c.pools[0]}
	} else {
		c.line = newSQLiteLine(c.pools[2])
	}
	c.builder = c.writing.Session(&gorm.Session{DryRun: true})
	return c, nil
}

func (c connections) close() error {
	var errs []error
	if c.line != nil {
		c.line.close()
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
		"_pragma": {"busy_timeout(" + busyTimeout + ")", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)", "temp_store(MEMORY)"},
		"_txlock": {"immediate"},
	}
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	pool, err := sql.Open(sqlite.DriverName, dsn.String())
	return pool, sqlite.New(sqlite.Config{Conn: pool}), err
}

// createPrivately gets in ahead of SQLite, which would let everyone read the secret arguments. It leaves an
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

// postgresSession sets what the store relies on, whatever the server's defaults.
const postgresSession = `
	SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false);
	-- A writer that waited for the head's lock must see what its holder wrote.
	SET default_transaction_isolation = 'read committed';
	-- A replica that freezes must not keep that lock.
	SET idle_in_transaction_session_timeout = '15s';
	-- Every query reads a page in the order of an index. Compiling one, or sorting all its matches, costs far more.
	SET jit = off;
	SET enable_bitmapscan = off;
	-- A plan that was cached while a table was small would go on scanning it.
	SET enable_seqscan = off`

var errPostgresURL = errors.New("the PostgreSQL URL is not valid: check its options, and percent-encode its user and password")

func dialPostgres(address string) (*sql.DB, gorm.Dialector, error) {
	config, err := pgx.ParseConfig(address)
	// The parser's errors can quote the password. So would a connection's, if a bare @ or / has cut the
	// password in two, and left its tail in the name of the host or the database.
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return nil, nil, errPostgresURL
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = transactionTimeout
	}
	pool := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, postgresSession)
		return err
	}))
	return pool, postgres.New(postgres.Config{Conn: pool}), nil
}

// shared reports whether other replicas can be using the database.
func (c connections) shared() bool { return c.dialect == goose.DialectPostgres }
