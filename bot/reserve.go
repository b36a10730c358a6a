package bot

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const targetChanged = "target_changed"

// intact reports whether what is stored is what each approver saw, and what the preflight was about.
func (checks *preflight) intact(e *edit) bool {
	_, err := e.Thaw()
	sawAnother := func(approval store.Decision) bool { return approval.Digest != checks.digest }
	same := func(a, b store.Decision) bool {
		return a.Kind == b.Kind && a.Account == b.Account && a.Reviewer.Who == b.Reviewer.Who
	}
	approvals := e.Approvals()
	return err == nil && e.Digest == checks.digest && !slices.ContainsFunc(approvals, sawAnother) && slices.EqualFunc(approvals, checks.approvals, same)
}

// planAltered reports whether the stored plan, which no digest covers, is not the one that the governing policy gives.
func (checks *preflight) planAltered(e *edit) bool {
	plan := checks.draft.Plan
	plan.Exclusive, plan.Cooldown = plan.Exclusive || e.Undoes != "", e.Plan.Cooldown // a new cool-down supersedes nothing
	return e.Plan != plan || e.Executor != checks.draft.Executor
}

// inTurn says why the preflight's facts cannot be relied on, or returns nil.
func (checks *preflight) inTurn(e *edit) error {
	if e.now.Sub(checks.madeAt) > preflightLife {
		return &busyError{}
	}
	if checks.unread == nil && e.Plan.Exclusive && !e.HoldsLock && e.resource().Locks != checks.locks {
		return &busyError{e.resource().LockedBy}
	}
	return checks.unread
}

// reserve makes the last checks and, if they pass, uses up the approval for an attempt that may take that
// long. If something cannot be known, the edit fails, and the proposal stays approved until it can or it expires.
func (c *core) reserve(e *edit, checks *preflight, lasting time.Duration) {
	if !checks.intact(e) {
		c.revokeAltered(e)
		return
	}
	if err := checks.inTurn(e); err != nil {
		e.err = err
		return
	}
	verdict := e.judgeAgain(checks.judgement)
	if e.err != nil {
		return
	}
	switch why := c.outdated(e.Proposal, checks.intent); {
	case checks.overwrites != nil:
		e.apply(lifecycle.Revoked{Codes: []string{targetChanged}, Note: e.scrub("This undo would not be safe: " + checks.overwrites.Error() + ".")})
	case verdict.Outcome == policy.Deny:
		e.apply(lifecycle.Revoked{Codes: verdict.Codes(), Note: e.scrub("The policy now denies it. " + verdict.Explain())})
	case why != "":
		c.supersede(e, checks, why)
	case checks.planAltered(e):
		c.revokeAltered(e)
	case e.overtaker(e.Proposal) != "":
		c.supersede(e, checks, "A later call ran on the same resource first.")
	case checks.factsChanged:
		c.supersede(e, checks, "What the target holds changed.")
	case verdict.Cites(policy.UnknownOutcome) && !e.Verdict.Cites(policy.UnknownOutcome):
		c.supersede(e, checks, "The outcome of an earlier attempt has since become unknown.")
	case verdict.ChargesMoreThan(e.Verdict):
		c.supersede(e, checks, "Another limit now applies to it.")
	case verdict.AsksMoreThan(e.Verdict):
		c.supersede(e, checks, "It now needs more review than it had.")
	case e.pause() != nil:
		e.apply(lifecycle.Held{Held: true})
	case c.authorised(e, checks):
		e.reserveInOrder(checks, lasting)
	case e.err == nil:
		e.apply(lifecycle.Revoked{Codes: []string{string(policy.NoAuthority)}, Note: "An approver no longer held the authority when it was about to run."})
	}
}

// reserveResend is reserve for a call that may already have landed. Whatever stops it leaves the outcome unknown.
func (c *core) reserveResend(e *edit, checks *preflight, lasting time.Duration) {
	switch {
	case !checks.intact(e):
		e.apply(lifecycle.GaveUp{Code: measure.DigestMismatch})
		c.alertAltered(e)
	case c.outdated(e.Proposal, checks.intent) != "":
		e.apply(lifecycle.GaveUp{Code: "outdated"})
	case e.pause() != nil:
		e.apply(lifecycle.GaveUp{Code: string(policy.Paused)})
	case e.overtaker(e.Proposal) != "":
		e.apply(lifecycle.GaveUp{Code: string(policy.Overtaken)})
	case checks.inTurn(e) != nil:
		e.err = checks.inTurn(e)
	case checks.factsChanged || checks.overwrites != nil: // either the first call landed, or this one would overwrite someone's change
		e.apply(lifecycle.GaveUp{Code: targetChanged})
	case e.judgeAgain(checks.judgement).Outcome == policy.Deny:
		e.apply(lifecycle.GaveUp{Code: string(store.Denied)})
	case checks.planAltered(e):
		e.apply(lifecycle.GaveUp{Code: measure.DigestMismatch})
		c.alertAltered(e)
	case c.authorised(e, checks):
		e.reserveInOrder(checks, lasting)
	case e.err == nil:
		e.apply(lifecycle.GaveUp{Code: string(policy.NoAuthority)})
	}
}

func (e *edit) reserveInOrder(checks *preflight, lasting time.Duration) {
	busy := e.checkOrder(checks.waitingSince)
	e.err = errors.Join(e.err, busy)
	e.apply(lifecycle.Reserved{Deadline: e.now.Add(lasting)})
}

// authorised reports whether the approvers still fill every seat, or the commander could still override it.
// If that cannot be known, it fails the edit.
func (c *core) authorised(e *edit, checks *preflight) bool {
	var reviewers []policy.Reviewer
	var doubt error
	for _, i := range slices.Sorted(maps.Keys(checks.approvers)) {
		reviewers, doubt = append(reviewers, checks.approvers[i].Reviewer), errors.Join(doubt, checks.approvers[i].doubt)
	}
	holds := c.cards.Panel(e.Proposal, checks.intent.OnBehalfOf).Satisfied(reviewers)
	if e.Overridden() {
		holds = len(reviewers) == 1 && checks.judgement.CheckOverride(reviewers[0]) == nil
	}
	if !holds {
		e.err = errors.Join(e.err, doubt)
	}
	return holds
}
