package bot

import (
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Calls that people have approved leave for a resource one at a time, in the order of their approval. One that
// is stuck may be overtaken, and then goes back to review, since it would undo what was approved after it.

// orderPatience is how long a call waits for an earlier one while nothing runs on the resource.
const orderPatience = 30 * time.Second

// busyError means that the call must be checked again in a moment, or once another on its resource has got further.
type busyError struct{ behind policy.ID }

func (*busyError) Error() string { return "another action on this resource goes first" }

func (e *edit) resource() store.Resource {
	resource, err := e.view.Resource(e.Resource)
	e.err = errors.Join(e.err, err)
	return resource
}

// overtaker returns a call that was approved after the proposal's and has run first, or "".
func (e *edit) overtaker(p store.Proposal) policy.ID {
	resource, err := e.view.Resource(p.Resource)
	e.err = errors.Join(e.err, err)
	if place := resource.Place(p.ID); place >= 0 {
		return resource.Queue[place].OvertakenBy
	}
	return ""
}

// checkOrder returns a [*busyError] if the proposal must wait. It has been waiting since then, or not at all.
func (e *edit) checkOrder(waitingSince time.Time) error {
	resource := e.resource()
	place := resource.Place(e.ID)
	if place < 0 {
		return nil
	}

	patient := func(since time.Time) bool { return e.now.Sub(since) < orderPatience }
	if waitingSince.IsZero() || patient(waitingSince) || patient(resource.LastRun.At) {
		// The nearest comes first, so that the end of each call wakes only the next.
		for _, earlier := range slices.Backward(resource.Queue[:place]) {
			if earlier.OvertakenBy == "" && e.yieldsTo(earlier.ID) {
				return &busyError{earlier.ID}
			}
		}
	}
	for _, call := range resource.Queue {
		if call.InFlight {
			return &busyError{call.ID}
		}
	}
	return nil
}

// yieldsTo reports whether an earlier call is about to leave. One that the target has turned away holds up no
// first attempt, which may be the fix; if the target turns both away, they keep their order.
func (e *edit) yieldsTo(id policy.ID) bool {
	earlier, err := e.view.Proposal(id)
	pauses, pausesErr := e.view.Pauses()
	e.err = errors.Join(e.err, err, pausesErr)
	if earlier.State != store.Approved || lifecycle.ExpiredBy(earlier, e.now) || covering(pauses, earlier) != nil {
		return false
	}
	return len(earlier.Attempts) == 0 || len(e.Attempts) > 0
}
