package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The states of a transaction, as PostgreSQL reports them.
const (
	txIdle   = 'I'
	txFailed = 'E'
)

// opening begins each of the writer's transactions.
var opening = []statement{
	// A writer that waited for the lock must see what its holder wrote.
	{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"},
	// A generic plan is safe here, because all of the writer's statements use an index.
	{sql: prepareToWrite + ", set_config('plan_cache_mode', 'force_generic_plan', true)"},
	{sql: "SELECT FROM head FOR UPDATE"},
}

// postgresTransactor sends statements together, so that a transaction takes two round trips: one to lock and
// load, and one to write and commit.
type postgresTransactor struct{ pool *sql.DB }

func (t postgresTransactor) transact(ctx context.Context, work func(sender) ([]statement, error)) error {
	return retryUntilLocked(ctx, t.pool, func() error { return t.try(ctx, work) })
}

func (t postgresTransactor) try(ctx context.Context, work func(sender) ([]statement, error)) error {
	pooled, err := t.pool.Conn(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", errUncertain, err)
	}
	defer pooled.Close()
	return pooled.Raw(func(driverConn any) error {
		conn := pgxOf(driverConn)
		tx := &pipeline{ctx: ctx, conn: conn, opening: opening}
		err := tx.finish(work(tx))
		if conn.PgConn().TxStatus() != txIdle && !errors.Is(err, errUncertain) {
			_, _ = conn.Exec(ctx, "ROLLBACK")
		}
		// Closing frees the lock whatever has gone wrong, and leaves a server that has become a standby.
		if conn.PgConn().TxStatus() != txIdle || errors.Is(err, errUncertain) {
			_ = conn.Close(ctx)
		}
		return err
	})
}

func (postgresTransactor) close() {}

type pipeline struct {
	ctx  context.Context
	conn *pgx.Conn
	// opening goes with the first statements.
	opening []statement
}

func (p *pipeline) finish(writes []statement, err error) error {
	if err != nil {
		return err
	}
	return p.send(append(writes, statement{sql: "COMMIT"})...)
}

func (p *pipeline) send(statements ...statement) error {
	var batch pgx.Batch
	for _, s := range slices.Concat(p.opening, statements) {
		queued := batch.Queue(s.sql, s.args...)
		if s.each != nil {
			queued.Query(func(result pgx.Rows) error { return s.read(result) })
		}
	}
	p.opening = nil
	err := p.conn.SendBatch(p.ctx, &batch).Close()
	if err == nil || p.refusedARow(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errUncertain, err)
}

// refusedARow reports whether the server refused a row inside the transaction. Only such an error is one
// operation's fault, and proves that nothing was committed.
func (p *pipeline) refusedARow(err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused || !slices.Contains(faultsOfARow, refusal.Code[:2]) {
		return false
	}
	return !p.conn.IsClosed() && p.conn.PgConn().TxStatus() == txFailed
}

// faultsOfARow are the classes of SQLSTATE for bad data, a constraint, a size limit and a trigger.
var faultsOfARow = []string{"22", "23", "54", "P0"}

func (*pipeline) among(column string, keys []string) (string, any) {
	return column + " = ANY($1)", keys
}
