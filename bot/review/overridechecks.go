package review

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	reviewOverdue policy.Ground = "review_overdue"
	isPaused      policy.Ground = "paused"
)

// overrideChecks are every check of an override but that of its age. Both of its steps make them.
type overrideChecks struct {
	snap *engine.Snapshot
	who  engine.Person
	// These were found out before the transaction.
	underReview []store.Proposal
	outOfScope  *policy.Refusal
}

func (o overrides) prepareChecks(ctx context.Context, who engine.Person, p store.Proposal) (overrideChecks, error) {
	checks := overrideChecks{snap: o.snap, who: who, outOfScope: o.checkScope(ctx, p, who)}
	var err error
	checks.underReview, err = o.store.UnderReview(ctx)
	return checks, err
}

// checkScope runs the policy's expressions, so it comes before the transaction.
func (o overrides) checkScope(ctx context.Context, p store.Proposal, who engine.Person) *policy.Refusal {
	intent, err := p.Thaw()
	if err != nil || p.State != store.Pending || !who.In(o.terms().Commanders) {
		return policy.ErrOutOfScope // the transaction has the more exact refusal
	}
	if p.Step > 0 {
		return policy.Refuse(engine.NotApplicable, "A step of a plan cannot be overridden. Have it proposed by itself.")
	}
	draft, err := o.snap.Drafter.Redraft(ctx, p, intent)
	if err != nil {
		return errScopeUnchecked
	}
	judgement, err := o.snap.Drafter.Reevaluate(ctx, p, draft)
	if err != nil {
		return errScopeUnchecked
	}
	return judgement.CheckOverride(who.Reviewer)
}

var errScopeUnchecked = policy.Refuse(engine.LookupFailed,
	"It could not be checked in time, so nothing was done. Try again.")

// run also completes the decision's reason from its code.
func (c overrideChecks) run(tx *engine.Tx, decision *store.Decision) *policy.Refusal {
	terms := c.snap.Policy.Overrides
	if refusal := terms.CheckCommander(c.who.Reviewer); refusal != nil {
		return c.who.Explain(refusal)
	}
	switch {
	case tx.State == store.Denied && terms.CoversAction(tx.Action): // it may have no resource
		return policy.ErrDenied
	case !terms.Covers(tx.Action, tx.Resource): // and so its state is not theirs to hear about
		return policy.ErrOutOfScope
	}
	_, notPending := stillPending(c.snap, tx)
	return cmp.Or(notPending, c.outOfScope, c.checkOverdue(tx.Now), checkNotPaused(tx), c.checkGrounds(tx.ID, decision))
}

func (c overrideChecks) checkOverdue(now time.Time) *policy.Refusal {
	for _, p := range c.underReview {
		if !now.Before(p.Override.ReviewDue) && !c.snap.Access.IndependentOfCommander(c.who, p) {
			return policy.Refuse(reviewOverdue, "The review of your override of %s is overdue, so you get no new one. "+
				"Ask another commander, or have someone from %s type: %s",
				p.ID, c.snap.Access.OverrideReviewers(p), command.Line(command.Close, string(p.ID), "COMMENT"))
		}
	}
	return nil
}

func checkNotPaused(tx *engine.Tx) *policy.Refusal {
	if pause := tx.Pause(); pause != nil {
		return policy.Refuse(isPaused,
			"%s paused %s, and an override does not lift that. If it is safe, first type: %s",
			pause.By, pause.Scope, card.ResumeLine(*pause))
	}
	return nil
}

func (c overrideChecks) checkGrounds(id policy.ID, decision *store.Decision) *policy.Refusal {
	codes := c.snap.Policy.Reasons.Override
	if decision.Incident == "" {
		return policy.Refuse(engine.Incomplete,
			"An override needs an incident and a reason code (%s). Type: %s", codes, overrideUsage(id))
	}
	if refusal := c.snap.Policy.Overrides.CheckIncident(decision.Incident); refusal != nil {
		return refusal
	}
	reason, known := codes.Typed(decision.Reason.Code)
	if !known {
		return policy.Refuse(policy.BadReason, "An override needs a reason code (%s). Type: %s",
			codes, command.Line(command.Override, string(id), decision.Incident, "CODE"))
	}
	decision.Reason = reason
	return nil
}
