package store

import (
	"context"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"
)

const (
	sharedRenewal = 2 * time.Second
	loneRenewal   = 5 * time.Second
	// dispatchLease is how long a silent replica keeps its dispatches. It can be short, since an approval is
	// reserved only once, whoever tries. Other jobs need the full lease, or a message could be posted twice.
	dispatchLease = 3 * sharedRenewal
)

type replicaRow struct {
	ID        string
	ExpiresAt int64
}

func (replicaRow) TableName() string { return "replicas" }

// RenewalInterval is how often a running replica must call [Store.RenewLease].
func (s *Store) RenewalInterval() time.Duration {
	if s.shared() {
		return sharedRenewal
	}
	return loneRenewal
}

// RenewLease keeps this replica's jobs its own until the given time. It adopts the jobs of replicas whose lease
// has run out, and the dispatches of those that have missed three renewals. All replicas must ask for leases of
// one length. If this replica's jobs may have changed unseen, the commit hook gets the whole list again.
func (s *Store) RenewLease(ctx context.Context, now, until time.Time) error {
	return s.runOnWriter(ctx, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
		defer cancel()
		var commit Commit
		err := s.transactor.transact(ctx, func(tx sender) (_ []statement, err error) {
			commit, err = s.renew(s.checked(tx), now, until)
			return nil, err
		})
		s.uncertain = err != nil
		if err == nil {
			s.leased = true
			(*s.onCommit.Load())(commit)
		}
		return err
	})
}

func (s *Store) renew(tx *checkedSender, now, until time.Time) (Commit, error) {
	expired := now.UnixMicro()
	if !s.leased && !s.shared() { // an SQLite file serves one process, so at its start no lease is worth waiting for
		expired = math.MaxInt64
	}
	silent := until.Add(-dispatchLease).UnixMicro()
	// After an outage the others only seem silent. One of them may also know of commits that a failover has lost,
	// and it must get to say so before its calls are made again.
	if s.leased && s.uncertain {
		s.adoptsFrom = now.Add(dispatchLease)
	}
	if now.Before(s.adoptsFrom) {
		expired = math.MinInt64
		silent = math.MinInt64
	}

	var h head
	var stillLeased, adopted bool
	err := tx.send(
		h.query(),
		statement{
			sql:  "SELECT count(*) > 0 FROM replicas WHERE id = $1",
			args: []any{s.replica},
			into: []any{&stillLeased},
			each: func() {},
		},
		statement{
			sql: `INSERT INTO replicas VALUES ($1, $2)
				ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`,
			args: []any{s.replica, until.UnixMicro()},
		},
		statement{sql: "DELETE FROM replicas WHERE id <> $1 AND expires_at < $2", args: []any{s.replica, expired}},
		statement{
			sql: `UPDATE jobs SET replica = $1 WHERE replica NOT IN (SELECT id FROM replicas)
				OR (is_dispatch AND replica IN (SELECT id FROM replicas WHERE expires_at < $2)) RETURNING id`,
			args: []any{s.replica, silent},
			into: []any{new(int64)},
			each: func() { adopted = true },
		},
	)
	if err != nil {
		return Commit{}, err
	}
	if err := tx.check(&h); err != nil { // its jobs must go to a replica that can do them
		return Commit{}, err
	}
	// This replica may keep a dispatch that another has adopted. Whichever runs it second finds it reserved.
	if stillLeased && !adopted && !s.uncertain {
		return Commit{}, nil
	}
	return s.reloadJobs(tx)
}

func (s *Store) reloadJobs(tx sender) (Commit, error) {
	commit := Commit{Reloaded: true}
	var row jobRow
	decode := func() {
		job := Job{ID: row.ID}
		if json.Unmarshal([]byte(row.Job), &job) != nil {
			commit.Damaged = append(commit.Damaged, row.ID)
			return
		}
		commit.Jobs = append(commit.Jobs, job)
	}
	err := tx.send(statement{
		sql:  "SELECT id, job FROM jobs WHERE replica = $1 ORDER BY id",
		args: []any{s.replica},
		into: []any{&row.ID, &row.Job},
		each: decode,
	})
	return commit, err
}

// ReleaseLease lets any replica adopt this one's jobs at once.
func (s *Store) ReleaseLease(ctx context.Context) error {
	return s.exclusively(ctx, func(tx *gorm.DB) error { return tx.Delete(&replicaRow{ID: s.replica}).Error })
}
