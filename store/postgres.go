package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// plannerSettings calls set_config, for the transaction if local is set and otherwise for the session. Every
// query reads a page in the order of an index: compiling it, or sorting all its matches, costs far more. And a
// plan that was cached while a table was small would go on scanning it.
func plannerSettings(local bool) string {
	return fmt.Sprintf(`set_config('jit', 'off', %[1]t), set_config('enable_bitmapscan', 'off', %[1]t),
		set_config('enable_seqscan', 'off', %[1]t)`, local)
}

// writerIdlePing is how long the writer's connection may be idle before it is tested, at the cost of a round trip.
// A running replica renews its lease more often.
const writerIdlePing = 2 * sharedRenewal

var errPostgresURL = errors.New("the PostgreSQL URL is not valid: " +
	"check its options, and percent-encode its user and password")

func dialPostgres(address string) (*sql.DB, gorm.Dialector, error) {
	return openPostgres(address, "SELECT "+plannerSettings(false))
}

// dialPostgresToWrite also bounds the wait for a lock while a statement is prepared, which is before its transaction.
func dialPostgresToWrite(address string) (*sql.DB, gorm.Dialector, error) {
	shouldPing := func(_ context.Context, conn stdlib.ShouldPingParams) bool {
		return conn.IdleDuration > writerIdlePing
	}
	return openPostgres(address, "SET lock_timeout = "+milliseconds(lockTimeout), stdlib.OptionShouldPing(shouldPing))
}

func milliseconds(d time.Duration) string {
	return "'" + strconv.FormatInt(d.Milliseconds(), 10) + "ms'"
}

func openPostgres(address, session string, options ...stdlib.OptionOpenDB) (*sql.DB, gorm.Dialector, error) {
	config, err := pgx.ParseConfig(address)
	// The parser's errors can quote the password. So would a connection's, if a bare @ or / has cut the
	// password in two, and left its tail in the name of the host or the database.
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return nil, nil, errPostgresURL
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = transactionTimeout
	}
	unprepared := config.Copy()
	unprepared.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool := sql.OpenDB(connector{
		Connector: stdlib.GetConnector(*config, options...),
		pooled:    stdlib.GetConnector(*unprepared, options...),
		session:   session,
	})
	return pool, postgres.New(postgres.Config{Conn: pool}), nil
}

// connector prepares statements and sets options only in a session that is the connection's alone. Behind a
// pooler each transaction may get another session, which other programs use too.
type connector struct {
	driver.Connector
	pooled  driver.Connector
	session string
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	direct, err := isDirect(ctx, pgxOf(conn))
	if err == nil && direct {
		_, err = pgxOf(conn).Exec(ctx, c.session)
		if err == nil {
			return conn, nil
		}
	}
	_ = conn.Close()
	if err != nil {
		return nil, err
	}
	if conn, err = c.pooled.Connect(ctx); err != nil {
		return nil, err
	}
	return pooledConn{conn.(*stdlib.Conn)}, nil
}

// isDirect tells the server from a pooler, which gives its clients a made-up process id.
func isDirect(ctx context.Context, conn *pgx.Conn) (bool, error) {
	var backend uint32
	err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&backend)
	return backend == conn.PgConn().PID(), err
}

func pgxOf(driverConn any) *pgx.Conn {
	if pooled, ok := driverConn.(pooledConn); ok {
		return pooled.Conn.Conn()
	}
	return driverConn.(*stdlib.Conn).Conn()
}

// unprepared is a query that the driver prepares by itself, where it can.
type unprepared struct {
	pool  gorm.ConnPool
	query string
}

func (u unprepared) QueryRowContext(ctx context.Context, args ...any) *sql.Row {
	return u.pool.QueryRowContext(ctx, u.query, args...)
}
