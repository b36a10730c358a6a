package reservation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const targetChanged = "target_changed"

// Reserve makes the last checks. If they pass, it uses up the approval for an attempt that may last that long.
// If something cannot be known, the transaction fails, and the proposal stays approved until it can or it expires.
func (f *Preflight) Reserve(tx *engine.Tx, lasting time.Duration) {
	if !f.Intact(tx) {
		f.snap.Alerts.RevokeAltered(tx)
		return
	}
	if err := f.checkFresh(tx); err != nil {
		tx.Fail(err)
		return
	}
	verdict := f.judgement.JudgeAgain(tx)
	if tx.Err != nil {
		return
	}
	outdated := f.snap.Drafter.Outdated(tx.Proposal, f.Intent)

	switch {
	case !tx.MayRunInPlan():
		revoke(tx, "Its plan has stopped.", engine.PlanStopped)
	case f.overwrites != nil:
		revoke(tx, "This undo would not be safe: "+f.overwrites.Error()+".", targetChanged)
	case verdict.Outcome == policy.Deny:
		revoke(tx, denialNote(verdict, tx.Verdict), verdict.Codes()...)
	case outdated != "":
		f.supersede(tx, outdated)
	case f.planAltered(tx):
		f.snap.Alerts.RevokeAltered(tx)
	case f.Intent.Question != nil && !f.Intent.Question.Accepts(tx.Answer):
		f.snap.Alerts.RevokeAltered(tx)
	case !tx.SignaturesIntact():
		f.snap.Alerts.RevokeAltered(tx)
	case tx.Overtaker() != "":
		f.supersede(tx, "A later call ran on the same resource first.")
	case len(f.changedFacts) > 0:
		f.supersede(tx, fmt.Sprintf("Facts changed at the target: %s.", strings.Join(f.changedFacts, ", ")))
	case verdict.Cites(policy.UnknownOutcome) && !tx.Verdict.Cites(policy.UnknownOutcome):
		f.supersede(tx, "The outcome of an earlier attempt has since become unknown.")
	case verdict.Grant != tx.Verdict.Grant:
		f.supersede(tx, engine.GrantLost)
	case verdict.ChargesMoreThan(tx.Verdict):
		f.supersede(tx, "It now counts for more against the limits than it did.")
	case verdict.AsksMoreThan(tx.Verdict):
		f.supersede(tx, "It now needs more review than it had.")
	case f.overrideLacksSignature(tx):
		f.supersede(tx, "An override of it must now be signed with a passkey.")
	case slices.ContainsFunc(tx.Approvals(), tx.LostPasskey):
		f.supersede(tx, "A passkey that signed for it has since been removed or suspended.")
	case tx.Pause() != nil:
		tx.Apply(lifecycle.Held{Held: true, By: *tx.Pause()})
	case f.authorised(tx):
		f.reserveInOrder(tx, lasting)
	default:
		tx.Apply(lifecycle.Revoked{
			Codes: []string{string(policy.NoAuthority)},
			Note:  "An approver no longer held the authority when it was about to run.",
		})
	}
}

// ReserveResend is Reserve for a call that may already have landed. Whatever stops it leaves the outcome unknown.
func (f *Preflight) ReserveResend(tx *engine.Tx, lasting time.Duration) {
	switch {
	case !f.Intact(tx):
		tx.Apply(lifecycle.GaveUp{Code: measure.DigestMismatch})
		f.snap.Alerts.WarnOfAlteration(tx)
	case f.snap.Drafter.Outdated(tx.Proposal, f.Intent) != "":
		tx.Apply(lifecycle.GaveUp{Code: "outdated"})
	case !tx.MayRunInPlan():
		tx.Apply(lifecycle.GaveUp{Code: engine.PlanStopped})
	case tx.Pause() != nil:
		tx.Apply(lifecycle.GaveUp{Code: string(policy.Paused)})
	case tx.Overtaker() != "":
		tx.Apply(lifecycle.GaveUp{Code: string(policy.Overtaken)})
	case f.checkFresh(tx) != nil:
		tx.Fail(f.checkFresh(tx))
	case len(f.changedFacts) > 0 || f.overwrites != nil:
		// Either the first call landed, or this one would overwrite someone's change.
		tx.Apply(lifecycle.GaveUp{Code: targetChanged})
	case f.judgement.JudgeAgain(tx).Outcome == policy.Deny:
		tx.Apply(lifecycle.GaveUp{Code: string(store.Denied)})
	case f.judgement.JudgeAgain(tx).Grant != tx.Verdict.Grant:
		tx.Apply(lifecycle.GaveUp{Code: "grant_lost"})
	case f.planAltered(tx) || !tx.SignaturesIntact():
		tx.Apply(lifecycle.GaveUp{Code: measure.DigestMismatch})
		f.snap.Alerts.WarnOfAlteration(tx)
	case f.overrideLacksSignature(tx) || slices.ContainsFunc(tx.Approvals(), tx.LostPasskey):
		tx.Apply(lifecycle.GaveUp{Code: string(engine.NoPasskey)})
	case f.authorised(tx):
		f.reserveInOrder(tx, lasting)
	default:
		tx.Apply(lifecycle.GaveUp{Code: string(policy.NoAuthority)})
	}
}

// Intact reports whether what is stored is what each approver saw, and what the preflight was about.
func (f *Preflight) Intact(tx *engine.Tx) bool {
	if _, err := tx.Thaw(); err != nil || tx.Digest != f.digest {
		return false
	}
	sawAnother := func(approval store.Decision) bool { return approval.Digest != f.digest }
	same := func(a, b store.Decision) bool {
		return a.Kind == b.Kind && a.Account == b.Account && a.Reviewer.Who == b.Reviewer.Who
	}
	approvals := tx.Approvals()
	return !slices.ContainsFunc(approvals, sawAnother) && slices.EqualFunc(approvals, f.approvals, same)
}

// planAltered reports whether the stored plan, which no digest covers, differs from the one that the policy gives.
func (f *Preflight) planAltered(tx *engine.Tx) bool {
	plan := f.Draft.Plan
	plan.Exclusive = plan.Exclusive || tx.Undoes != ""
	plan.Cooldown = tx.Plan.Cooldown // a new cool-down supersedes nothing
	return tx.Plan != plan || tx.Executor != f.Draft.Executor
}

// overrideLacksSignature reports whether `overrides` has begun to ask for a passkey since the override was given.
func (f *Preflight) overrideLacksSignature(tx *engine.Tx) bool {
	isUnsigned := func(d store.Decision) bool { return d.Signature == nil }
	needed := tx.Overridden() && f.snap.Policy.OverrideNeedsSignature(tx.Verdict)
	return needed && slices.ContainsFunc(tx.Approvals(), isUnsigned)
}

// checkFresh says why the preflight's facts cannot be relied on, or returns nil.
func (f *Preflight) checkFresh(tx *engine.Tx) error {
	if tx.Now.Sub(f.madeAt) > preflightLife {
		return &BusyError{}
	}
	if f.unread == nil && tx.Plan.Exclusive && !tx.HoldsLock {
		if resource := tx.ResourceRecord(); resource.Locks != f.locks {
			return &BusyError{resource.LockedBy}
		}
	}
	return f.unread
}

// authorised reports whether the approvers still fill every seat, or the commander could still override it.
// If that cannot be known, it fails the transaction.
func (f *Preflight) authorised(tx *engine.Tx) bool {
	var reviewers []policy.Reviewer
	var doubt error
	for _, i := range slices.Sorted(maps.Keys(f.approvers)) {
		reviewers = append(reviewers, f.approvers[i].Reviewer)
		doubt = errors.Join(doubt, f.approvers[i].LookupErr)
	}
	holds := f.snap.Access.Panel(tx.Proposal, f.Intent.OnBehalfOf).Satisfied(reviewers)
	if tx.Overridden() {
		holds = len(reviewers) == 1 && f.judgement.CheckOverride(reviewers[0]) == nil
	}
	if !holds {
		tx.Fail(doubt)
	}
	return holds
}

// supersede replaces the proposal by itself, with the facts as they are now.
func (f *Preflight) supersede(tx *engine.Tx, why string) {
	if f.successor != nil {
		f.successor.Supersede(tx, why)
		return
	}
	tx.PrepareFirst(func(ctx context.Context) (err error) {
		f.successor, err = f.snap.Admission.Redrafted(ctx, f.proposal, f.fresh)
		return err
	})
}

// denialNote names the call that left each new mark, since the card shows only the marks of the stored verdict.
func denialNote(verdict, stored policy.Verdict) string {
	sentences := []string{"The policy now denies it.", verdict.Explain()}
	for _, source := range verdict.Marks {
		if !slices.Contains(stored.Marks, source) {
			sentences = append(sentences,
				fmt.Sprintf("The mark %s was left by %s, proposal %s.", source.Mark, source.Action, source.Proposal))
		}
	}
	return strings.Join(sentences, " ")
}

func revoke(tx *engine.Tx, note string, codes ...string) {
	tx.Apply(lifecycle.Revoked{Codes: codes, Note: tx.Scrub(note)})
}
