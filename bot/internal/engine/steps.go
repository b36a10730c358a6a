package engine

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// PlanStopped is the code of a step that is revoked because of another.
const PlanStopped = "plan_stopped"

// planSteps returns a transaction for each step of tx's plan: those that are open already, and new ones for the rest.
func (tx *Tx) planSteps(open ...*Tx) (steps, opened []*Tx) {
	plan, err := tx.View.SharedCard(tx.SharedCard)
	tx.Fail(err)
	for _, id := range plan.Items {
		if i := slices.IndexFunc(open, func(step *Tx) bool { return step.ID == id }); i >= 0 {
			steps = append(steps, open[i])
			continue
		}
		step := OpenTx(tx.View, tx.Now, id)
		tx.Fail(step.Err)
		steps = append(steps, step)
		opened = append(opened, step)
	}
	return steps, opened
}

// MayRunInPlan reports whether the proposal's plan, if it has one, lets it run: all of the plan is approved, the
// steps before it have succeeded, and no step has stopped it.
func (tx *Tx) MayRunInPlan() bool {
	if tx.Step == 0 {
		return true
	}
	steps, _ := tx.planSteps(tx)
	place := slices.Index(steps, tx)
	hasNotSucceeded := func(step *Tx) bool { return !lifecycle.Succeeded(step.Proposal) }
	isNotApproved := func(step *Tx) bool { return step.State != store.Approved }
	return place >= 0 && !slices.ContainsFunc(steps[:place], hasNotSucceeded) &&
		!slices.ContainsFunc(steps[place+1:], isNotApproved)
}

// advancePlan draws the consequences of what the transactions have done to steps of one plan.
func advancePlan(changed ...*Tx) {
	first := changed[0]
	if first.Step == 0 || first.Err != nil {
		return
	}
	steps, opened := first.planSteps(changed...)
	if first.Err != nil {
		return
	}
	if stopper := lifecycle.StoppedAt(ProposalsOf(steps), first.Now); stopper >= 0 {
		stopPlan(steps, steps[stopper])
	} else {
		startNextStep(steps)
	}
	for _, step := range opened {
		first.Merge(step)
	}
}

func stopPlan(steps []*Tx, stopper *Tx) {
	note := fmt.Sprintf("Its plan stopped at step %d (proposal %s).", stopper.Step, stopper.ID)
	for _, step := range steps {
		expires := lifecycle.ExpiredBy(step.Proposal, step.Now) // the sweep says so, which is more exact
		if lifecycle.Allows(step.State, store.Revoked) && !expires {
			step.Apply(lifecycle.Revoked{Codes: []string{PlanStopped}, Note: note, ForStep: stopper.Step})
		}
	}
}

func startNextStep(steps []*Tx) {
	next := slices.IndexFunc(steps, func(step *Tx) bool { return !lifecycle.Succeeded(step.Proposal) })
	if next >= 0 && steps[next].AwaitsStep && steps[next].State == store.Approved {
		steps[next].Apply(lifecycle.StepDue{})
	}
}

// IsAnsweredByPlan reports whether tx's plan may be a retry of an earlier one with the same steps, and nothing else
// has happened to their resources since. earlier is the first step of that.
func (tx *Tx) IsAnsweredByPlan(earlier policy.ID) bool {
	first := OpenTx(tx.View, tx.Now, earlier)
	steps, _ := first.planSteps(first)
	isRetried := func(step *Tx) bool { return mayBeRetry(tx.Proposal, step.Proposal, tx.Now) }
	isOpen := func(step *Tx) bool { return !step.Done() && !lifecycle.ExpiredBy(step.Proposal, tx.Now) }
	hasExpired := func(step *Tx) bool { return lifecycle.ExpiredBy(step.Proposal, tx.Now) }
	isOvertaken := func(step *Tx) bool {
		last := step.ResourceRecord().LastRun.ID
		first.Fail(step.Err)
		ranLast := slices.ContainsFunc(steps, func(other *Tx) bool { return other.ID == last })
		return step.Undone() || (step.Ran() && last != "" && !ranLast)
	}
	retried := slices.ContainsFunc(slices.DeleteFunc(slices.Clone(steps), hasExpired), isRetried)
	answered := retried && (slices.ContainsFunc(steps, isOpen) || !slices.ContainsFunc(steps, isOvertaken))
	tx.Fail(first.Err)
	return answered
}
