package engine

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Pause returns a pause that covers the proposal, or nil.
func (tx *Tx) Pause() *store.Pause { return CoveringPause(tx.Pauses(), tx.Proposal) }

// Pauses returns all that are in force.
func (tx *Tx) Pauses() []store.Pause {
	pauses, err := tx.View.Pauses()
	tx.Fail(err)
	return pauses
}

// CoveringPause returns the first of the pauses that covers the proposal, or nil.
func CoveringPause(pauses []store.Pause, p store.Proposal) *store.Pause {
	covers := func(pause store.Pause) bool { return pause.Scope.Covers(p.Agent, p.Action, p.Plan) }
	i := slices.IndexFunc(pauses, covers)
	if i < 0 {
		return nil
	}
	return &pauses[i]
}

// ScopesOf lists what is paused.
func ScopesOf(pauses []store.Pause) []policy.Scope {
	scopes := make([]policy.Scope, len(pauses))
	for i, pause := range pauses {
		scopes[i] = pause.Scope
	}
	return scopes
}

// ReleaseHolds ends the hold of each approved proposal that no pause covers any longer. A dispatch would find
// that out for itself, but nothing looks at a proposal that waits for its agent's claim.
func (r Records) ReleaseHolds(ctx context.Context) error {
	return ForEachUnfinished(ctx, r.store, store.Filter{State: store.Approved}, func(p store.Proposal) error {
		if !p.Held {
			return nil
		}
		_, err := r.Update(ctx, p.ID, func(tx *Tx) {
			if tx.State == store.Approved && tx.Pause() == nil {
				tx.Apply(lifecycle.Held{Held: false})
			}
		})
		return err
	})
}
