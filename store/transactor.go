package store

import (
	"context"
	"errors"

	"gorm.io/gorm"
)

// transactor runs the writer's transactions. Each database has its own, since what is costly differs:
// parsing on SQLite, and round trips on PostgreSQL.
type transactor interface {
	// transact commits what work has sent, along with the statements that it returns. After an error
	// other than errUncertain, nothing was committed.
	transact(ctx context.Context, work func(sender) ([]statement, error)) error
	close()
}

// sender is one transaction, which holds the lock that orders all writers.
type sender interface {
	send(statements ...statement) error
	// among returns the condition that a column has one of the keys, and its one argument. Its text does
	// not depend on their number, so that it is prepared once.
	among(column string, keys []string) (string, any)
}

// errUncertain means that the database failed as a whole: no operation is to blame, and the transaction
// may have committed.
var errUncertain = errors.New("the transaction failed, or its commit went unanswered")

// statement is SQL in the database's own dialect.
type statement struct {
	sql  string
	args []any
	// into and each are for a query: every row is scanned into the first, and then the second is called.
	into []any
	each func()
}

// built returns what a dry run would have executed.
func built(dryRun *gorm.DB) (statement, error) {
	return statement{sql: dryRun.Statement.SQL.String(), args: dryRun.Statement.Vars}, dryRun.Error
}

type rows interface {
	Next() bool
	Scan(into ...any) error
	Err() error
}

func (s statement) read(result rows) error {
	for result.Next() {
		if err := result.Scan(s.into...); err != nil {
			return err
		}
		s.each()
	}
	return result.Err()
}
