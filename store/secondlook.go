package store

import (
	"context"
	"iter"
	"time"
)

// SecondLook is the check of an approval that was picked at random.
type SecondLook struct {
	DrawnAt time.Time `json:"drawn_at"`
	Closure *Decision `json:"closure,omitzero"`
}

// Drawn reports whether the proposal's approval was drawn for a second look.
func (p Proposal) Drawn() bool { return !p.SecondLook.DrawnAt.IsZero() }

// AwaitsSecondLook reports whether it was drawn, and nobody has closed that.
func (p Proposal) AwaitsSecondLook() bool { return p.Drawn() && p.SecondLook.Closure == nil }

// Closures returns the decisions that ended its after-action review or its second look.
func (p Proposal) Closures() (closures []Decision) {
	for _, closure := range []*Decision{p.Override.Closure, p.SecondLook.Closure} {
		if closure != nil {
			closures = append(closures, *closure)
		}
	}
	return closures
}

// AwaitingSecondLook yields such proposals, the latest first.
func (s *Store) AwaitingSecondLook(ctx context.Context, limit int) iter.Seq2[Proposal, error] {
	query := s.read(ctx).Where("drawn_at IS NOT NULL").Order("drawn_at DESC").Limit(limit)
	return s.keys().each(query, wholeContents)
}
