package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"gorm.io/gorm"
)

const (
	// lockTimeout is how long a transaction waits for a lock before it looks whether the holder is stalled.
	lockTimeout = 2 * time.Second

	// writerMark is a shared advisory lock that excludes nobody. It tells our transactions from anyone else's.
	writerMark = "1668248942, 1"

	lockNotAvailable = "55P03"
)

// prepareToWrite sets what a writing transaction relies on, whatever the server's defaults, and for no longer.
var prepareToWrite = `SELECT pg_advisory_xact_lock_shared(` + writerMark + `),
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
	set_config('idle_in_transaction_session_timeout', ` + milliseconds(transactionTimeout) + `, true),
	set_config('lock_timeout', ` + milliseconds(lockTimeout) + `, true), ` + plannerSettings(true)

// endStalledWriters ends our transactions whose replica has gone silent. Before PostgreSQL 17 no time-out
// covers a backend that has part of a group and waits for the rest, or that cannot deliver its answer.
var endStalledWriters = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE datname = current_database() AND wait_event_type = 'Client'
	AND state_change < clock_timestamp() - interval ` + milliseconds(transactionTimeout) + `
	AND pid IN (SELECT pid FROM pg_locks
		WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (` + writerMark + `, 2))`

// retryUntilLocked runs a transaction again for as long as it fails to get a lock.
func retryUntilLocked(ctx context.Context, pool gorm.ConnPool, transaction func() error) error {
	for {
		err := transaction()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != lockNotAvailable {
			return err
		}
		if _, endErr := pool.ExecContext(ctx, endStalledWriters); endErr != nil {
			return errors.Join(err, endErr)
		}
	}
}

// inTransaction runs work on the writer's connection, after the statement that takes a lock. It may run it again.
func (c connections) inTransaction(ctx context.Context, lock string, work func(tx *gorm.DB) error) error {
	var options sql.TxOptions
	if c.shared() {
		options.Isolation = sql.LevelReadCommitted // whoever waited for the lock must see what its holder wrote
		lock = prepareToWrite + "; " + lock
	}
	locked := func(tx *gorm.DB) error {
		if err := tx.Exec(lock).Error; err != nil {
			return err
		}
		return work(tx)
	}
	return retryUntilLocked(ctx, c.writing.ConnPool, func() error {
		return c.writing.WithContext(ctx).Transaction(locked, &options)
	})
}
