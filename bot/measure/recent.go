package measure

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/store"
)

const (
	// MaxDays is how far back an overview can reach.
	MaxDays = 90
	// pagesAtOnce bounds the work of one overview.
	pagesAtOnce = 100
)

// Recent keeps a ledger for each of the last days, so that an overview reads only the entries that are new.
type Recent struct {
	mu    sync.Mutex
	days  map[time.Time]*Ledger
	after int64 // the last entry that was read
}

// Overview is the last days, as one person may see them.
type Overview struct {
	Summary
	Days []Daily // the oldest first
	// ReadUpTo is set while there is more history than has been read so far.
	ReadUpTo time.Time
}

// Daily is the figures of one day.
type Daily struct {
	Start time.Time
	*Figures
}

// Overview covers today, in UTC, and the days before it.
func (r *Recent) Overview(
	ctx context.Context, source store.MeasureSource, now time.Time, days int, by Dimension, scope Scope,
) (Overview, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tomorrow := dayOf(now).Add(Day)
	readUpTo, err := r.catchUp(ctx, source, tomorrow.Add(-MaxDays*Day))
	if err != nil {
		return Overview{}, err
	}
	period := Period{tomorrow.AddDate(0, 0, -days), now}
	sum := newLedger()
	var daily []Daily
	for start := period.From; start.Before(tomorrow); start = start.Add(Day) {
		visible := newLedger()
		visible.merge(r.ledgerAt(start), scope)
		sum.merge(visible, scope)
		daily = append(daily, Daily{start, visible.total().Figures})
	}
	return Overview{sum.summary(period, by), daily, readUpTo}, nil
}

func dayOf(at time.Time) time.Time { return at.UTC().Truncate(Day) }

func (r *Recent) ledgerAt(at time.Time) *Ledger {
	if r.days[dayOf(at)] == nil {
		r.days[dayOf(at)] = newLedger()
	}
	return r.days[dayOf(at)]
}

// catchUp reads the new audit entries. If it has to stop early, it returns the time of the last one that it read.
func (r *Recent) catchUp(
	ctx context.Context, source store.MeasureSource, since time.Time,
) (readUpTo time.Time, err error) {
	maps.DeleteFunc(r.days, func(day time.Time, _ *Ledger) bool { return day.Before(since) })
	if len(r.days) == 0 {
		r.days = map[time.Time]*Ledger{}
		if r.after, err = source.SeqBefore(ctx, since.Add(-skew)); err != nil {
			return time.Time{}, err
		}
	}
	for range pagesAtOnce {
		page, err := source.EntriesAfter(ctx, r.after, pageSize)
		if err != nil || len(page) == 0 {
			return time.Time{}, err
		}
		last := page[len(page)-1]
		full := len(page) == pageSize
		page = slices.DeleteFunc(page, func(e store.Entry) bool { return e.At.Before(since) })
		if err := observeAll(ctx, source, page, r.ledgerAt); err != nil {
			return time.Time{}, err
		}
		r.after = last.Seq
		readUpTo = last.At
		if !full {
			return time.Time{}, nil
		}
	}
	return readUpTo, nil
}
