package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Prune deletes the counters, keys and records of resources that say nothing about the time after the horizon.
// Idempotency keys and counterparties stay for ever. It reads each table through, beside the writer, and
// takes the lock only to delete a page of rows that are still as it read them.
func (s *Store) Prune(ctx context.Context, horizon time.Time) error {
	return errors.Join(s.pruneTallies(ctx, horizon), s.pruneResources(ctx, horizon), s.pruneRepeats(ctx, horizon))
}

// staleRow is a row, and the value that tells whether it has been used since it was read.
type staleRow[Value any] struct {
	ID    string
	Value Value
}

func (s *Store) pruneTallies(ctx context.Context, horizon time.Time) error {
	return prune(ctx, s, "tallies", "count", s.read(ctx).Where("id LIKE '#%'"), func(page []staleRow[int64]) ([]staleRow[int64], error) {
		return slices.DeleteFunc(page, func(row staleRow[int64]) bool { return inUse(TallyKey(row.ID), row.Value, horizon) }), nil
	})
}

func inUse(key TallyKey, count int64, horizon time.Time) bool {
	_, name, _ := key.cutSubject()
	var width, index int64
	if _, err := fmt.Sscanf(name, "used %d %d", &width, &index); err == nil {
		return count != 0 && (index+1)*width > horizon.Unix()
	}
	if name == lastProposed {
		return count > horizon.UnixMilli()
	}
	return count != 0
}

func (s *Store) pruneResources(ctx context.Context, horizon time.Time) error {
	busy := func(row staleRow[string]) bool {
		r, err := resourceRow{Record: row.Value}.resource()
		return err != nil || r.LastRun.At.After(horizon) || r.LockedBy != "" || len(r.InDoubt)+len(r.Queue) > 0
	}
	return prune(ctx, s, "resources", "record", s.read(ctx), func(page []staleRow[string]) ([]staleRow[string], error) {
		return slices.DeleteFunc(page, busy), nil
	})
}

func (s *Store) pruneRepeats(ctx context.Context, horizon time.Time) error {
	withoutKey := s.read(ctx).Where("content = ?", s.keys().blindContent(""))
	return prune(ctx, s, "repeats", "proposal_id", withoutKey, func(page []staleRow[policy.ID]) (stale []staleRow[policy.ID], _ error) {
		for _, row := range page {
			needed, err := s.stillLedTo(ctx, row.Value, horizon)
			if err != nil {
				return nil, err
			}
			if !needed {
				stale = append(stale, row)
			}
		}
		return stale, nil
	})
}

// stillLedTo reports whether a repeat or a cool-down could still rest on the proposal, its successor or its twin.
func (s *Store) stillLedTo(ctx context.Context, id policy.ID, horizon time.Time) (bool, error) {
	for todo := []policy.ID{id}; len(todo) > 0; todo = todo[1:] {
		if todo[0] == "" {
			continue
		}
		found, err := s.MeasureSource().Proposals(ctx, todo[:1])
		p := found[todo[0]]
		if err != nil || p == nil || s.rules.MattersAfter(*p, horizon) {
			return true, err
		}
		if todo[0] == id { // a successor's twin has a key of its own
			id = p.Twin
			todo = append(todo, p.Twin)
		}
		todo = append(todo, p.SupersededBy)
	}
	return false, nil
}

// prune deletes the rows that pick returns of each page.
func prune[Value any](ctx context.Context, s *Store, table, column string, among *gorm.DB, pick func([]staleRow[Value]) ([]staleRow[Value], error)) error {
	const page = 200
	among = among.Table(table).Select("id, " + column + " AS value").Order("id").Limit(page).Session(&gorm.Session{})
	for after := ""; ; {
		var rows []staleRow[Value]
		if err := among.Where("id > ?", after).Find(&rows).Error; err != nil || len(rows) == 0 {
			return unavailable(err)
		}
		after = rows[len(rows)-1].ID

		stale, err := pick(rows)
		if err == nil && len(stale) > 0 {
			ids := convert(stale, func(row staleRow[Value]) string { return row.ID })
			pairs := convert(stale, func(row staleRow[Value]) string { return fmt.Sprint(row.ID, " ", row.Value) })
			err = s.exclusively(ctx, func(tx *gorm.DB) error {
				return tx.Exec("DELETE FROM "+table+" WHERE id IN ? AND id || ' ' || "+column+" IN ?", ids, pairs).Error
			})
		}
		if err != nil {
			return err
		}
	}
}
