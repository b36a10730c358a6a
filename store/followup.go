package store

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
	// Seen holds the values that the latest check of the target read there, masked.
	Seen jsontext.Value `json:"seen,omitzero"`
	// Verification is how the latest check of the target ended.
	Verification policy.Finding `json:"verification,omitzero"`
	// VerifyUntil is set while the target is being checked.
	VerifyUntil time.Time `json:"verify_until,omitzero"`
	// Resending is set while an idempotent call waits to be sent again.
	Resending bool `json:"resending,omitzero"`
	// ResendAfter is the earliest that the executor would take another call.
	ResendAfter time.Time `json:"resend_after,omitzero"`
	// HoldsLock is set while the proposal holds its resource's lock. No other action with facts may then run there.
	HoldsLock bool      `json:"has_turn,omitzero"`
	UndoneBy  policy.ID `json:"undone_by,omitzero"`
	// UndoState is how the undo ended, and pending until it has.
	UndoState State `json:"undo_state,omitzero"`
}

// Claimable reports whether the proposal waits for its agent to claim it.
func (p Proposal) Claimable() bool { return p.State == Approved && p.Plan.Caller && !p.AwaitsStep }

// FirstInDoubt returns the index of the first attempt that may have had its effect unseen, or -1.
func (p Proposal) FirstInDoubt() int {
	return slices.IndexFunc(p.Attempts, func(a Attempt) bool { return a.Outcome == Unknown })
}

// LastAttemptAt returns when the latest attempt began, or zero if there is none.
func (p Proposal) LastAttemptAt() time.Time {
	if len(p.Attempts) == 0 {
		return time.Time{}
	}
	return p.Attempts[len(p.Attempts)-1].StartedAt
}

// Ran reports whether the target is known to have accepted the call.
func (p Proposal) Ran() bool { return p.State == Executed || p.State == Verified }

// AcceptedResult returns the result only if it came with a success. An error's body says nothing of the effect.
func (p Proposal) AcceptedResult() jsontext.Value {
	if !slices.ContainsFunc(p.Attempts, func(a Attempt) bool { return a.Outcome == Accepted }) {
		return nil
	}
	return p.Result
}

// Undone reports whether an undo has reversed it.
func (p Proposal) Undone() bool { return p.UndoState == Executed || p.UndoState == Verified }

// OnlyRecordsUnknown reports whether an unknown outcome would need nobody's attention. At the tier commit it always
// does, even if only a rule or a plan has raised the proposal to that tier.
func (p Proposal) OnlyRecordsUnknown() bool {
	return p.Plan.RecordsUnknown && p.Verdict.Tier != policy.Commit
}
