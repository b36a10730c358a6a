package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Prune deletes the counters, sessions' cursors, keys and records of resources that say nothing about the time
// after the horizon. Idempotency keys and counterparties stay for ever. It reads each table without the writer's
// lock, and takes that only to delete a page of rows that have not changed since.
func (s *Store) Prune(ctx context.Context, horizon time.Time) error {
	return errors.Join(
		s.pruneTallies(ctx, horizon),
		s.pruneSessionCursors(ctx, horizon),
		s.pruneResources(ctx, horizon),
		s.pruneRepeats(ctx, horizon),
		s.pruneMarks(ctx),
	)
}

// candidateRow is a row, and the value that tells whether it has been used since it was read.
type candidateRow[Value any] struct {
	ID    string
	Value Value
}

func (s *Store) pruneTallies(ctx context.Context, horizon time.Time) error {
	aboutHashes := s.read(ctx).Where("id LIKE '#%'")
	return prune(ctx, s, "tallies", "count", aboutHashes, func(row candidateRow[int64]) (bool, error) {
		return row.Value == 0 || bucketEndsBy(row.ID, horizon), nil
	})
}

func (s *Store) pruneSessionCursors(ctx context.Context, horizon time.Time) error {
	sessions := s.read(ctx).Where("id LIKE ?", subjectKey("%", lastProposed))
	return prune(ctx, s, "markers", "value", sessions, func(row candidateRow[int64]) (bool, error) {
		return !markedTime(row.Value).After(horizon), nil
	})
}

func (s *Store) pruneResources(ctx context.Context, horizon time.Time) error {
	return prune(ctx, s, "resources", "record", s.read(ctx), func(row candidateRow[string]) (bool, error) {
		r, damage := resourceRow{Record: row.Value}.resource()
		idle := r.LockedBy == "" && len(r.InDoubt) == 0 && len(r.Queue) == 0
		return damage == nil && idle && !r.LastRun.At.After(horizon), nil
	})
}

func (s *Store) pruneRepeats(ctx context.Context, horizon time.Time) error {
	withoutKey := s.read(ctx).Where("content = ?", s.keys().blindContent(""))
	return prune(ctx, s, "repeats", "proposal_id", withoutKey, func(row candidateRow[policy.ID]) (bool, error) {
		needed, err := s.isRepeatNeeded(ctx, row.Value, horizon)
		return !needed, err
	})
}

// isRepeatNeeded reports whether a repeat or a cool-down could still rest on the proposal, on its twin and theirs,
// or on a successor of any of them. A successor's twin is left out, since it has a key of its own.
func (s *Store) isRepeatNeeded(ctx context.Context, id policy.ID, horizon time.Time) (bool, error) {
	for id != "" {
		var twin policy.ID
		for next := id; next != ""; {
			found, err := s.MeasureSource().Proposals(ctx, []policy.ID{next})
			p := found[next]
			if err != nil || p == nil || s.rules.MattersAfter(*p, horizon) {
				return true, err
			}
			if next == id {
				twin = p.Twin
			}
			next = p.SupersededBy
		}
		id = twin
	}
	return false, nil
}

// prune deletes the stale rows among those that a query finds, a page at a time.
func prune[Value any](
	ctx context.Context, s *Store, table, column string, query *gorm.DB,
	isStale func(candidateRow[Value]) (bool, error),
) error {
	const page = 200
	query = query.Table(table).Select("id, " + column + " AS value").Order("id").Limit(page).Session(&gorm.Session{})
	deleteUnchanged := "DELETE FROM " + table + " WHERE id IN ? AND id || ' ' || " + column + " IN ?"
	for after := ""; ; {
		var rows []candidateRow[Value]
		if err := query.Where("id > ?", after).Find(&rows).Error; err != nil || len(rows) == 0 {
			return unavailable(err)
		}
		after = rows[len(rows)-1].ID

		var ids, pairs []string
		for _, row := range rows {
			stale, err := isStale(row)
			if err != nil {
				return err
			}
			if stale {
				ids = append(ids, row.ID)
				pairs = append(pairs, fmt.Sprint(row.ID, " ", row.Value))
			}
		}
		if len(ids) == 0 {
			continue
		}
		err := s.exclusively(ctx, func(tx *gorm.DB) error { return tx.Exec(deleteUnchanged, ids, pairs).Error })
		if err != nil {
			return err
		}
	}
}
