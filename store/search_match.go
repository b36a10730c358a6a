package store

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// A search narrows in three steps, so that it finds the same on both databases: SQL for exact values, Go for names,
// whose letter case the databases treat differently, and the decoded proposal for what lies in its JSON.

func (s Search) apply(query *gorm.DB) *gorm.DB {
	query = s.Filter.apply(query)
	if s.Group != "" {
		query = Filter{Groups: []policy.GroupName{s.Group}}.apply(query)
	}
	if s.Charged {
		query = query.Where("charged")
	}
	if s.MayRun {
		query = query.Where("state NOT IN ?", []State{Denied, Rejected, Expired, Withdrawn, Superseded, Revoked})
	}
	if s.Erased {
		query = whereProgressHolds(query, "erased_at")
	}
	if s.Overridden {
		query = whereProgressHolds(query, Overriding)
	}
	if s.DecidedBy != nil {
		query = whereProgressHolds(query, s.DecidedBy...)
	}
	return query
}

// whereProgressHolds keeps the rows whose progress has one of the texts as a JSON string, anywhere.
func whereProgressHolds[S ~string](query *gorm.DB, texts ...S) *gorm.DB {
	conditions := []string{"1 = 0"}
	var quoted []any
	for _, text := range texts {
		conditions = append(conditions, "replace(progress, ?, '') <> progress")
		quoted = append(quoted, `"`+string(text)+`"`)
	}
	return query.Where("("+strings.Join(conditions, " OR ")+")", quoted...)
}

// candidates returns the Seq of the first rows that may match.
func (s Search) candidates(query *gorm.DB, limit int) (seqs []int64, err error) {
	query = s.apply(query).Select("seq, agent, action, resource")
	if s.Text.IsZero() && s.InAction.IsZero() && s.InAgent.IsZero() {
		query = query.Limit(limit)
	}
	rows, err := query.Rows()
	if err != nil {
		return nil, unavailable(err)
	}
	defer rows.Close()
	for len(seqs) < limit && rows.Next() {
		var row proposalRow
		if err := rows.Scan(&row.Seq, &row.Agent, &row.Action, &row.Resource); err != nil {
			return nil, unavailable(err)
		}
		if s.matchesNames(row) {
			seqs = append(seqs, row.Seq)
		}
	}
	return seqs, unavailable(rows.Err())
}

func (s Search) matchesNames(row proposalRow) bool {
	return s.InAgent.Matches(row.Agent) && s.InAction.Matches(row.Action) &&
		s.Text.Matches(row.Action, row.Resource, row.Agent)
}

// confirm returns the outlines of the candidates that do match.
func (s *Store) confirm(ctx context.Context, search Search, seqs []int64) (matches []Proposal, _ error) {
	read := wholeContents
	if search.Charged {
		read = withoutIntent
	}
	for p, err := range s.keys().each(s.read(ctx).Where("seq IN ?", seqs).Order("seq DESC"), read) {
		if err != nil {
			return nil, err
		}
		if !search.matches(p) {
			continue
		}
		if search.Redact != nil {
			p = search.Redact(p)
		}
		matches = append(matches, p.Outline())
	}
	return matches, nil
}

func (s Search) matches(p Proposal) bool {
	if (s.Overridden && !p.Overridden()) || (s.Erased && !p.Erased()) {
		return false
	}
	isWanted := func(d Decision) bool { return slices.Contains(s.DecidedBy, d.Reviewer.Who) }
	return s.DecidedBy == nil || slices.ContainsFunc(slices.Concat(p.Decisions, p.Closures()), isWanted)
}
