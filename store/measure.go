package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// MeasureSource reads what the measures are derived from, a page at a time, so that no transaction stays
// open. Its proposals are outlines, and it passes over any that are damaged.
type MeasureSource struct{ db *gorm.DB }

// MeasureSource reads beside this replica's writer.
func (s *Store) MeasureSource() MeasureSource { return MeasureSource{s.reader} }

// MeasureSource reads the archive.
func (a *Archive) MeasureSource() MeasureSource { return MeasureSource{a.db} }

// LastSeq returns the number of the newest audit entry.
func (m MeasureSource) LastSeq(ctx context.Context) (int64, error) {
	var end head
	err := m.db.WithContext(ctx).Select("seq").Take(&end).Error
	return end.Seq, unavailable(err)
}

// EntriesAfter lists the audit entries that follow that one. It does not check the chain.
func (m MeasureSource) EntriesAfter(ctx context.Context, seq int64, limit int) ([]Entry, error) {
	var rows []Link
	query := m.db.WithContext(ctx).Select("seq", "entry").Where("seq > ?", seq).Order("seq").Limit(limit)
	if err := query.Find(&rows).Error; err != nil {
		return nil, unavailable(err)
	}
	entries := make([]Entry, len(rows))
	for i, row := range rows {
		if json.Unmarshal([]byte(row.Entry), &entries[i]) != nil || entries[i].Seq != row.Seq {
			return nil, fmt.Errorf("audit entry %d %w", row.Seq, ErrDamaged)
		}
	}
	return entries, nil
}

// SeqBefore finds, by bisection, the last entry from before that time. It is as exact as the entries are in order.
func (m MeasureSource) SeqBefore(ctx context.Context, at time.Time) (int64, error) {
	var low int64
	high, err := m.LastSeq(ctx)
	for err == nil && low < high {
		middle := low + (high-low)/2
		var next []Entry
		next, err = m.EntriesAfter(ctx, middle, 1)
		if len(next) == 1 && next[0].At.Before(at) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, err
}

// Proposals returns those of the proposals that exist.
func (m MeasureSource) Proposals(ctx context.Context, ids []policy.ID) (map[policy.ID]*Proposal, error) {
	found := make(map[policy.ID]*Proposal, len(ids))
	for some := range slices.Chunk(ids, pageSize) {
		_, err := visitReadable(m.db.WithContext(ctx).Where("id IN ?", some), func(p Proposal) { found[p.ID] = &p })
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// EachPending visits every proposal that waits for a decision.
func (m MeasureSource) EachPending(ctx context.Context, visit func(Proposal)) error {
	for next := (openPage{Filter: Filter{State: Pending}, limit: pageSize}); ; {
		rows, err := visitReadable(next.query(m.db.WithContext(ctx)), visit)
		if err != nil || len(rows) < pageSize {
			return err
		}
		next.after = rows[pageSize-1].position()
	}
}

// FirstOpenSeq returns the Seq of the oldest proposal that is not done, or zero. It reads every open one.
func (m MeasureSource) FirstOpenSeq(ctx context.Context) (int64, error) {
	var first sql.NullInt64
	open := m.db.WithContext(ctx).Model(&proposalRow{}).Where("due_at IS NOT NULL")
	// Without the "+ 0", both planners walk the index on seq through all of history.
	err := open.Select("min(seq + 0)").Scan(&first).Error
	return first.Int64, unavailable(err)
}

// FirstPending returns the oldest pending proposal, from that Seq on, in which the group has a seat, or ErrNotFound.
func (m MeasureSource) FirstPending(ctx context.Context, group policy.GroupName, from int64) (Proposal, error) {
	var first Proposal
	filter := Filter{Groups: []policy.GroupName{group}, State: Pending}
	for size := 1; ; size = min(2*size, pageSize) {
		query := filter.apply(m.db.WithContext(ctx)).Where("seq >= ?", from).Order("seq").Limit(size)
		rows, err := visitReadable(query, func(p Proposal) {
			if first.ID == "" && slices.Contains(p.Verdict.Seats, group) {
				first = p
			}
		})
		if err != nil || first.ID != "" {
			return first, err
		}
		if len(rows) < size {
			return first, ErrNotFound
		}
		from = rows[size-1].Seq + 1
	}
}

// Tallies returns the values of those counters that were ever added to.
func (m MeasureSource) Tallies(ctx context.Context, keys []TallyKey) (tallies []Tally, err error) {
	for some := range slices.Chunk(keys, pageSize) {
		var found []Tally
		if err := m.db.WithContext(ctx).Where("id IN ?", some).Find(&found).Error; err != nil {
			return nil, unavailable(err)
		}
		tallies = append(tallies, found...)
	}
	return tallies, nil
}

// OpenReviews counts the reviews that are still to be done after an action.
type OpenReviews struct {
	Overrides        int64 `json:"overrides"`
	OverridesOverdue int64 `json:"overrides_overdue"`
	SecondLooks      int64 `json:"second_looks"`
}

// OpenReviews counts the after-action reviews and second looks that nobody has closed.
func (m MeasureSource) OpenReviews(ctx context.Context, now time.Time) (open OpenReviews, err error) {
	err = m.db.WithContext(ctx).Raw(`SELECT
		(SELECT count(*) FROM proposals WHERE review_due IS NOT NULL) AS overrides,
		(SELECT count(*) FROM proposals WHERE review_due <= ?) AS overrides_overdue,
		(SELECT count(*) FROM proposals WHERE drawn_at IS NOT NULL) AS second_looks`,
		now.UnixMicro()).Scan(&open).Error
	return open, unavailable(err)
}

func visitReadable(query *gorm.DB, visit func(Proposal)) ([]listedRow, error) {
	rows, err := withoutIntent.list(query)
	if err != nil {
		return nil, err
	}
	for _, listed := range rows {
		row, err := withoutIntent.load(query, listed)
		if err != nil {
			return nil, err
		}
		if p, damage := row.proposal(); damage == nil {
			visit(p.Outline())
		}
	}
	return rows, nil
}
