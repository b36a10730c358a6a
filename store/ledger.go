package store

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// Observation is a look at the target, or several in a row that showed the same.
type Observation struct {
	At      time.Time      `json:"at"` // of the last
	Finding policy.Finding `json:"finding"`
	Detail  string         `json:"detail"`
	Times   int            `json:"times"`
	// Attempts is how many had been made by then.
	Attempts int `json:"attempts"`
}

// FollowUp is what is known of a call's effect, and what is still being done to learn more.
type FollowUp struct {
	Observations []Observation `json:"observations,omitempty"`
	// Verification is how the latest check of the target ended.
	Verification policy.Finding `json:"verification,omitzero"`
	// VerifyUntil is set while the target is being checked.
	VerifyUntil time.Time `json:"verify_until,omitzero"`
	// Resending is set while an idempotent call waits to be sent again.
	Resending bool      `json:"resending,omitzero"`
	UndoneBy  policy.ID `json:"undone_by,omitzero"`
}

// Claimable reports whether the proposal waits for its agent to claim it.
func (p Proposal) Claimable() bool { return p.State == Approved && p.Plan.Caller }

// FirstInDoubt returns the index of the first attempt that may have had its effect unseen, or -1.
func (p Proposal) FirstInDoubt() int {
	return slices.IndexFunc(p.Attempts, func(a Attempt) bool { return a.Outcome == Unknown })
}

// Ran reports whether the proposal's call is known to have been taken.
func (p Proposal) Ran() bool { return p.State == Executed || p.State == Verified }

// Troubled reports whether the gate has done all that it can, and a person must look at the target.
func (p Proposal) Troubled() bool {
	return p.Done() && (p.State == Indeterminate || p.State == Contradictory)
}

// UndoableAt reports whether an undo may be asked for.
func (p Proposal) UndoableAt(now time.Time) bool {
	return p.Ran() && p.Done() && now.Before(p.Plan.UndoWithin.From(p.Attempts[len(p.Attempts)-1].StartedAt))
}
