package lifecycle

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/store"
)

// Succeeded reports whether a step lets the next one of its plan run.
func Succeeded(step store.Proposal) bool { return step.Done() && step.Ran() }

// StoppedAt returns the index of the step whose ending has stopped the plan, or -1.
func StoppedAt(steps []store.Proposal, now time.Time) int {
	return slices.IndexFunc(steps, func(step store.Proposal) bool {
		return (step.Done() && !step.Ran()) || ExpiredBy(step, now)
	})
}

// StoppingStep returns the step to blame, of a plan that is over and did not succeed.
func StoppingStep(steps []store.Proposal) store.Proposal {
	isToBlame := func(step store.Proposal) bool { return !step.Ran() && step.StoppedAtStep == 0 }
	return steps[max(0, slices.IndexFunc(steps, isToBlame))]
}

// StepDue says that the step before this one has succeeded.
type StepDue struct{}

func (StepDue) apply(m *move) {
	m.require(store.Approved)
	m.p.AwaitsStep = false
	m.redraw()
	m.queueDispatch(m.now)
}
