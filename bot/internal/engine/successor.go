package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// maxUnreviewedGenerations ends the chase after a fact that never stands still.
const maxUnreviewedGenerations = 10

// Successor is a candidate for a proposal's place. It keeps the expiry, the makers and the escalations, and none
// of the approvals.
type Successor struct {
	candidate *Candidate
	// sameRequest is set unless its arguments differ from its predecessor's, as after an edit.
	sameRequest bool
	// tooLarge is set once it is known to be more than a reviewer could be given.
	tooLarge bool
}

// RenewIfOutdated supersedes a pending proposal whose policy or executor has changed, and reports whether it had.
func (a *Admission) RenewIfOutdated(ctx context.Context, p store.Proposal) (bool, error) {
	intent, altered := p.Thaw()
	if altered != nil || p.State != store.Pending {
		return false, nil
	}
	why := a.drafter.Outdated(p, intent)
	if why == "" {
		return false, nil
	}

	draft, err := a.drafter.Redraft(ctx, p, intent)
	if err != nil {
		return true, err
	}
	// A new policy may ask for other facts. If they cannot be read, the successor keeps the old ones or is denied.
	fresh, _ := a.drafter.Refresh(ctx, draft, intent)
	next, err := a.Redrafted(ctx, p, fresh)
	if err != nil {
		return true, err
	}
	_, err = a.records.UpdateNeeding(ctx, p.ID, DecisionNeeds(p), func(tx *Tx) {
		if tx.State == store.Pending {
			next.Supersede(tx, why)
		}
	})
	return true, err
}

// Redrafted prepares a successor that is the proposal itself, drafted afresh from that intent.
func (a *Admission) Redrafted(ctx context.Context, p store.Proposal, intent policy.Intent) (*Successor, error) {
	draft, err := a.drafter.redraftAs(ctx, policy.NewID(), p, intent)
	if err != nil {
		return nil, err
	}
	return a.NewSuccessor(ctx, p, draft)
}

// NewSuccessor prepares a draft to take the proposal's place.
func (a *Admission) NewSuccessor(
	ctx context.Context, p store.Proposal, draft *policy.Draft, amendments ...store.Amendment,
) (*Successor, error) {
	before, err := p.Thaw()
	if err != nil {
		return nil, err
	}
	if err := a.cpu.Run(ctx, p.Agent, func() { draft.NoteFactChanges(before.Facts, p.Wording.Readings) }); err != nil {
		return nil, err
	}
	deniedOutright := draft.Executor == "" && !draft.Plan.Caller && !draft.Plan.SignOff
	if deniedOutright { // the action may be gone, and with it the list of its secrets
		draft.Wording.Secrets = append(draft.Wording.Secrets, p.Wording.Secrets...)
	}
	terms := store.Terms{
		ExpiresAt: p.ExpiresAt, Claims: p.Claims, UntilReceived: p.UntilReceived, Undoes: p.Undoes,
		Supersedes: p.ID, Generation: p.Generation + 1, Batch: p.Batch, LostGrant: p.Verdict.Grant.ID,
		Amendments: slices.Concat(a.cards.Redact(p).Amendments, amendments),
	}
	candidate, err := a.NewCandidate(ctx, draft, terms, inheritedSituation(p))
	if err != nil {
		return nil, err
	}
	return &Successor{candidate: candidate, sameRequest: candidate.RequestKey == store.RequestKey(before)}, nil
}

func inheritedSituation(p store.Proposal) policy.Situation {
	return policy.Situation{
		FollowsReview: p.Verdict.Outcome == policy.Review,
		Escalations:   p.Steps(),
		History:       policy.History{Idle: p.Verdict.Past().Idle, Marks: p.Verdict.Marks},
	}
}

// Supersede judges the successor, stores it, and ends the old proposal in its favour.
// A step of a plan is revoked instead, since the other steps were approved along with it as it was.
func (s *Successor) Supersede(old *Tx, why string) {
	if old.Step > 0 {
		old.Apply(lifecycle.Revoked{Codes: []string{PlanStopped}, Note: why + " A step of a plan is never replaced."})
		return
	}
	next, verdict := s.Judge(old)
	s.Replace(old, next, verdict, why)
}

// Judge begins the transaction that may store the successor in the old proposal's place.
func (s *Successor) Judge(old *Tx) (*Tx, policy.Verdict) {
	c := s.candidate
	next := c.Begin(old.View, old.Now)
	if s.sameRequest { // its repeats follow superseded_by
		next.Twin = old.Twin
		next.Precedent = old.Precedent
	} else {
		c.findTwin(next)
		c.RecordRequest(next)
	}
	next.OvertakenBy = cmp.Or(old.Overtaker(), old.OvertakenBy)

	situation := inheritedSituation(old.Proposal)
	situation.OvertakenBy = next.OvertakenBy
	if old.Verdict.Cites(policy.RanBefore) {
		situation.RanBefore = next.Twin
	}
	if old.Verdict.Cites(policy.SameAsEdit) {
		situation.SameAsEdit = next.Twin
	}
	verdict := s.denyIfHopeless(next, c.verdict(next, situation, &old.Proposal))

	next.Escalations = slices.DeleteFunc(slices.Clone(old.Escalations), func(escalation store.Escalation) bool {
		return !slices.Contains(verdict.Seats, escalation.Seat)
	})
	old.Fail(next.Err)
	return next, verdict
}

// denyIfHopeless denies a successor that no reviewer could read, or that would only be superseded again.
func (s *Successor) denyIfHopeless(next *Tx, verdict policy.Verdict) policy.Verdict {
	if verdict.Outcome == policy.Review && !s.tooLarge && s.candidate.PreparedFor(next, verdict) {
		s.tooLarge = !s.candidate.Readable
	}
	switch {
	case verdict.Outcome == policy.Review && s.tooLarge:
		return verdict.Denied(policy.Reason{
			Cause: policy.TooLarge, Text: "It is too large for a reviewer to be given whole.",
		})
	case verdict.Outcome == policy.Allow && next.Generation >= maxUnreviewedGenerations:
		return verdict.Denied(policy.Reason{
			Cause: policy.FactsKeepChanging, Text: "A fact is different every time that it is read from the target.",
		})
	default:
		return verdict
	}
}

// Replace stores the judged successor, and ends the old proposal in its favour.
func (s *Successor) Replace(old, next *Tx, verdict policy.Verdict, why string) {
	s.candidate.Admit(next, verdict)
	old.Fail(next.Err)
	old.Apply(lifecycle.Superseded{By: next.ID, Note: why})
	old.Add(next.Change)
}
