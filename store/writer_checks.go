package store

import (
	"errors"
	"fmt"
	"time"
)

// maxClockSkew is how far a replica's clock may be from PostgreSQL's.
const maxClockSkew = 10 * time.Second

// selectClock is the database's time, in microseconds since 1970.
const selectClock = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"

// ErrClockSkew means that this replica cannot be trusted to tell what has expired.
var ErrClockSkew = errors.New("this machine's clock and the database's disagree")

// compareClocks takes the database's time, and this machine's before and after it was asked. So a slow answer
// is not taken for skew.
func compareClocks(asked, database, answered time.Time) error {
	if ahead := asked.Sub(database); ahead > maxClockSkew {
		return fmt.Errorf("%w: this one is %s ahead", ErrClockSkew, ahead.Round(time.Second))
	}
	if behind := database.Sub(answered); behind > maxClockSkew {
		return fmt.Errorf("%w: this one is %s behind", ErrClockSkew, behind.Round(time.Second))
	}
	return nil
}

// CheckClock has the store refuse writes, with [ErrClockSkew], for as long as now is far from PostgreSQL's clock.
func (s *Store) CheckClock(now func() time.Time) { s.clock.Store(&now) }

// checkWriter fails if another replica has changed the keys or the schema. It is called under the head's lock.
func (h *head) checkWriter(keys *keyring) error {
	if (h.indexKey != "") != (keys.index != nil) {
		return fmt.Errorf("%w: another replica has begun to use one", ErrNoKey)
	}
	if h.indexKey != "" {
		if _, err := keys.find(keyOf(h.indexKey)); err != nil {
			return fmt.Errorf("another replica has changed the key: %w", err)
		}
	}
	return checkSchema(h.schema)
}

// checkedSender is a transaction that finds out, along with its first statements, whether this replica may write.
type checkedSender struct {
	sender
	store *Store
	asked bool
	// seenHash is the hash that the database has for the last entry that this replica saw.
	seenHash string
}

func (s *Store) checked(tx sender) *checkedSender { return &checkedSender{sender: tx, store: s} }

func (c *checkedSender) send(statements ...statement) error {
	if c.asked || !c.store.shared() {
		return c.sender.send(statements...)
	}
	c.asked = true
	var databaseTime int64
	question := statement{
		sql:  "SELECT (" + selectHashAt + "), " + selectClock,
		args: []any{c.store.seen.Seq},
		into: []any{&c.seenHash, &databaseTime},
		each: func() {},
	}
	now := c.store.clock.Load()
	if now == nil {
		return c.sender.send(append(statements, question)...)
	}
	asked := (*now)()
	if err := c.sender.send(append(statements, question)...); err != nil {
		return err
	}
	c.store.clockFault = compareClocks(asked, time.UnixMicro(databaseTime), (*now)())
	return nil
}

// check says why this replica may not write on top of the head, which the transaction has read.
func (c *checkedSender) check(h *head) error {
	if err := h.checkWriter(c.store.keys()); err != nil {
		return err
	}
	if err := c.store.follow(h, c.seenHash); err != nil {
		return err
	}
	return c.store.clockFault
}
