package reservation

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Calls that people have approved leave for a resource one at a time, in the order of their approval. One that
// is stuck may be overtaken. It then goes back to review, since it would undo what was approved after it.

// orderPatience is how long a call waits for an earlier one while nothing runs on the resource.
const orderPatience = 30 * time.Second

// BusyError means that the call must be checked again in a moment, or once the call Behind has got further.
type BusyError struct{ Behind policy.ID }

func (*BusyError) Error() string { return "another action on this resource goes first" }

func (f *Preflight) reserveInOrder(tx *engine.Tx, lasting time.Duration) {
	tx.Fail(checkOrder(tx, f.WaitingSince))
	tx.Apply(lifecycle.Reserved{Deadline: tx.Now.Add(lasting)})
	tx.LeaveMarks(f.Draft.Marks)
}

// checkOrder returns a [*BusyError] if the proposal must wait.
func checkOrder(tx *engine.Tx, waitingSince time.Time) error {
	resource := tx.ResourceRecord()
	place := resource.Place(tx.ID)
	if place < 0 {
		return nil
	}

	patient := func(since time.Time) bool { return tx.Now.Sub(since) < orderPatience }
	if waitingSince.IsZero() || patient(waitingSince) || patient(resource.LastRun.At) {
		// The nearest comes first, so that the end of each call wakes only the next.
		for _, earlier := range slices.Backward(resource.Queue[:place]) {
			if earlier.OvertakenBy == "" && yieldsTo(tx, earlier.ID) {
				return &BusyError{earlier.ID}
			}
		}
	}
	for _, call := range resource.Queue {
		if call.InFlight {
			return &BusyError{call.ID}
		}
	}
	return nil
}

// yieldsTo reports whether an earlier call is about to leave. A call that the target has turned away holds up no
// first attempt, since that may be the fix. If the target turns both away, they keep their order.
func yieldsTo(tx *engine.Tx, id policy.ID) bool {
	earlier, err := tx.View.Proposal(id)
	tx.Fail(err)
	paused := engine.CoveringPause(tx.Pauses(), earlier) != nil
	if earlier.State != store.Approved || lifecycle.ExpiredBy(earlier, tx.Now) || paused {
		return false
	}
	return len(earlier.Attempts) == 0 || len(tx.Attempts) > 0
}
