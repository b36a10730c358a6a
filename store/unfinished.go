package store

import (
	"context"
	"iter"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Position is a place in the list of open proposals. The zero value is its start.
type Position struct {
	DueAt time.Time
	ID    policy.ID
}

// Position returns the place just after the proposal.
func (p Proposal) Position() Position { return Position{p.DueAt, p.ID} }

func (r proposalRow) position() Position {
	return Position{time.UnixMicro(r.DueAt.Int64).UTC(), policy.ID(r.ID)}
}

// Unfinished yields the proposals that are not done, the soonest due first.
func (s *Store) Unfinished(ctx context.Context, filter Filter, after Position, limit int) iter.Seq2[Proposal, error] {
	return s.keys().each(openPage{Filter: filter, after: after, limit: limit}.query(s.read(ctx)), wholeContents)
}

// UnfinishedPage reads a page of the same list, for those who need several proposals at once.
func (s *Store) UnfinishedPage(ctx context.Context, filter Filter, after Position, limit int) (Page, error) {
	return s.keys().page(openPage{Filter: filter, after: after, limit: limit + 1}.query(s.read(ctx)), limit)
}

// Due lists the proposals whose DueAt has come, the soonest first.
func (s *Store) Due(ctx context.Context, now time.Time, after Position, limit int) ([]Position, error) {
	var rows []proposalRow
	err := openPage{after: after, dueBy: now, limit: limit}.query(s.read(ctx)).Select("id", "due_at").Find(&rows).Error
	due := make([]Position, len(rows))
	for i, row := range rows {
		due[i] = row.position()
	}
	return due, unavailable(err)
}

// openPage asks for a stretch of the open proposals.
type openPage struct {
	Filter
	after Position
	dueBy time.Time // zero for no bound
	limit int
}

// query reads at most a page for each audience from the index, and merges those. So one group's backlog does
// not slow another's list.
func (p openPage) query(db *gorm.DB) *gorm.DB {
	if p.Groups != nil {
		p.Groups = append(slices.Clip(p.Groups), p.OpenGroups...)
	}
	audiences := audiencesAmong(db, isOpen, p.Groups)
	p.Groups = nil
	run := p.apply(db.Model(&proposalRow{})).Where(string(isOpen)).
		Where("audience = ours.audience AND (due_at, id) > (?, ?)", p.after.DueAt.UnixMicro(), p.after.ID).
		Order("due_at, id").Limit(p.limit)
	if !p.dueBy.IsZero() {
		run = run.Where("due_at <= ?", p.dueBy.UnixMicro())
	}
	// SQLite has no LATERAL, and PostgreSQL would read the whole table for SQLite's way of saying it.
	merge, columns := "CROSS JOIN proposals AS run WHERE run.rowid IN (?)", "rowid"
	if db.Name() == "postgres" {
		merge, columns = "CROSS JOIN LATERAL (?) AS run", "due_at, id"
	}
	merged := "SELECT run.id FROM (?) AS ours " + merge + " ORDER BY run.due_at, run.id LIMIT ?"
	return db.Where("id IN ("+merged+")", audiences, run.Select(columns), p.limit).Order("due_at, id")
}
