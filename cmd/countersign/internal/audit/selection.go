package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Selection is a part of the trail. The zero value is all of it.
type Selection struct {
	// From is the first moment inside it, and To the first after it.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// ID keeps one proposal, with its predecessors and successors.
	ID policy.ID `json:"id,omitzero"`
}

// Select reads a selection as people give it. Any part may be empty. A day is in UTC, and is included at either end.
func Select(from, to, id string) (Selection, error) {
	first, fromErr := ParseMoment("--from", from, 0)
	after, toErr := ParseMoment("--to", to, 1)
	if err := errors.Join(fromErr, toErr); err != nil {
		return Selection{}, err
	}
	switch {
	case id != "" && from+to != "":
		return Selection{}, errors.New("--id gives a proposal's whole record, so it cannot go with --from or --to")
	case to != "" && !first.Before(after):
		return Selection{}, errors.New("--from must be before --to")
	}
	return Selection{first, after, policy.ID(id)}, nil
}

// ParseMoment reads a time, or a day in UTC, to which it adds daysLater. Without text it is zero.
func ParseMoment(flag, text string, daysLater int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, daysLater), nil
	}
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return moment, fmt.Errorf("%s %q is neither a day in UTC, as 2026-03-31, "+
			"nor a time with its zone, as 2026-03-31T09:00:00+02:00", flag, text)
	}
	return moment.UTC(), nil
}

func (s Selection) whole() bool { return s.ID == "" && s.From.IsZero() && s.To.IsZero() }

// lineage returns a proposal with its predecessors and successors.
func lineage(ctx context.Context, archive *store.Archive, id policy.ID) (map[policy.ID]bool, error) {
	found := map[policy.ID]bool{}
	for next := []policy.ID{id}; len(next) > 0; next = next[1:] {
		if next[0] == "" || found[next[0]] {
			continue
		}
		p, err := archive.Proposal(ctx, next[0])
		if err != nil {
			return nil, fmt.Errorf("read proposal %s: %w", next[0], err)
		}
		found[p.ID] = true
		next = append(next, p.Supersedes, p.SupersededBy)
	}
	return found, nil
}
