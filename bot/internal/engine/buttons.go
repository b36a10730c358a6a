package engine

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var errNotWaiting = policy.Refuse(TooLate, "This is no longer waiting for a decision.")

// CheckPress foresees whether a button of a card would be refused to the person. The card is that of one proposal,
// or is shared by several. Approvers may lack any of them, whose approvals are then taken to stand. The press
// itself checks everything again.
func (a Access) CheckPress(
	who Person, verb card.Verb, proposals []store.Proposal, approvers map[policy.ID]Approvers,
) *policy.Refusal {
	// A decision on a plan counts for all its steps or for none. Any other press counts wherever it can.
	needsAll := proposals[0].Step > 0 && (verb.Approves() || verb.Rejects())
	var first *policy.Refusal
	accepted := false
	for _, p := range proposals {
		refusal := a.checkPress(who, verb, p, approvers[p.ID])
		switch {
		case refusal == nil && !needsAll:
			return nil
		case refusal == nil:
			accepted = true
		case refusal != errNotWaiting:
			first = cmp.Or(first, refusal)
		}
	}
	if first == nil && !accepted {
		return errNotWaiting
	}
	return first
}

func (a Access) checkPress(who Person, verb card.Verb, p store.Proposal, approvers Approvers) *policy.Refusal {
	switch verb {
	case card.Revoke:
		return a.CheckRevoke(who, p)
	case card.Settle:
		return a.CheckSettle(who, p)
	case card.Undo:
		return a.CheckResponsible(who, p)
	default:
		return a.checkReviewer(who, verb, p, approvers)
	}
}

func (a Access) checkReviewer(who Person, verb card.Verb, p store.Proposal, approvers Approvers) *policy.Refusal {
	intent, err := p.Thaw()
	if err != nil || p.State != store.Pending {
		return errNotWaiting
	}
	panel := a.Panel(p, intent.OnBehalfOf)
	switch verb {
	case card.Approve, card.Allow:
		_, _, refusal := panel.Approve(stillSeated(panel, p, approvers), who.Reviewer)
		if refusal == nil && verb == card.Allow {
			return a.CheckOpenGrant(who, p)
		}
		return refusal
	case card.Escalate:
		_, refusal := a.SeatsToEscalate(who, panel, p)
		return cmp.Or(panel.AdmitToSteer(who.Reviewer), refusal)
	default:
		return panel.AdmitToSteer(who.Reviewer)
	}
}

// stillSeated leaves out the approvers whose seats the next decision would free.
func stillSeated(panel policy.Panel, p store.Proposal, approvers Approvers) (seated []policy.Reviewer) {
	for i, decision := range p.Decisions {
		fresh, asked := approvers[i]
		lapsed := asked && fresh.LookupErr == nil && panel.Admit(fresh.Reviewer) != nil
		if p.Counts(decision) && !lapsed {
			seated = append(seated, decision.Reviewer)
		}
	}
	return seated
}

// CheckOpenGrant admits those whose own group has the seat, since a grant must not outlast an escalation or a loan.
func (Access) CheckOpenGrant(who Person, p store.Proposal) *policy.Refusal {
	if !who.In(p.Verdict.Seats...) {
		return noAuthority(who,
			"Only members of %s can open this grant. You can still approve this proposal by itself.",
			policy.JoinGroups(p.Verdict.Seats))
	}
	return nil
}

// SeatsToEscalate returns only the person's own seats, or a later level could take over an earlier one's.
func (a Access) SeatsToEscalate(
	who Person, panel policy.Panel, p store.Proposal,
) ([]policy.GroupName, *policy.Refusal) {
	seats := slices.DeleteFunc(lifecycle.Escalatable(a.policy, p), func(seat policy.GroupName) bool {
		return !panel.CanFill(who.Reviewer, seat)
	})
	if len(seats) == 0 {
		return nil, policy.Refuse(NotApplicable,
			"You can only escalate a seat that you could fill, and whose turn it is. This has none.")
	}
	return seats, nil
}
