package lifecycle

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/store"
)

// Deadline is when the proposal expires, or its override lapses if that is sooner.
func Deadline(p store.Proposal) time.Time {
	if p.Overridden() && p.Override.ExpiresAt.Before(p.ExpiresAt) {
		return p.Override.ExpiresAt
	}
	return p.ExpiresAt
}

// ExpiredBy reports whether the proposal is not yet reserved, and its time is up.
func ExpiredBy(p store.Proposal, now time.Time) bool {
	return (p.State == store.Pending || p.State == store.Approved) && !now.Before(Deadline(p))
}

// Ready reports whether the agent can stop waiting: it may claim the proposal, or that is over and has no successor.
func Ready(p store.Proposal) bool { return p.Claimable() || (p.Done() && p.SupersededBy == "") }

// Unsettled reports whether the outcome is unknown, and that must be cleared up.
func Unsettled(p store.Proposal) bool {
	return p.State == store.Indeterminate && !p.OnlyRecordsUnknown()
}

// InDoubt reports whether the proposal is unsettled. That is still so while its call is being sent again.
func InDoubt(p store.Proposal) bool {
	return Unsettled(p) || (p.State == store.Executing && p.FirstInDoubt() >= 0)
}

// MayHaveRun reports whether the call was sent, and may have taken effect. If an agent reports that its own call
// failed, that still holds until a person settles it.
func MayHaveRun(p store.Proposal) bool {
	switch p.State {
	case store.Executing, store.Executed, store.Verified, store.Contradictory, store.Indeterminate:
		return true
	case store.Failed:
		settled := slices.ContainsFunc(p.Decisions, func(d store.Decision) bool { return d.Kind == store.Settling })
		return p.Plan.Caller && !settled
	default:
		return false
	}
}

// MayStillSend reports whether the call is in flight, or may yet be sent, for the first time or again.
func MayStillSend(p store.Proposal) bool { return !p.Done() && p.State != store.Executed }

// Troubled reports whether the gate has done all that it can, and a person must look at the target.
func Troubled(p store.Proposal) bool {
	return p.Done() && (Unsettled(p) || p.State == store.Contradictory)
}

// HasUndo reports whether an undo is open, or may have had an effect.
func HasUndo(p store.Proposal) bool {
	openOrUnclear := []store.State{store.Pending, store.Indeterminate, store.Contradictory}
	return p.Undone() || slices.Contains(openOrUnclear, p.UndoState)
}

// UndoableAt reports whether an undo may be asked for.
func UndoableAt(p store.Proposal, now time.Time) bool {
	if !p.Ran() || !p.Done() || p.Erased() || HasUndo(p) {
		return false
	}
	return now.Before(p.Plan.UndoWithin.From(p.LastAttemptAt()))
}
