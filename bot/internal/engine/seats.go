package engine

import (
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Reseat records each approval under the seat that it has in the seating, which lists the approvers in order.
func (tx *Tx) Reseat(seating policy.Seating) {
	approver := 0
	for i, decision := range tx.Decisions {
		if decision.Kind != store.Approval {
			continue
		}
		if role := seating.Role(approver); role != "" && role != decision.Role {
			tx.Apply(lifecycle.Reseated{Decision: i, Role: role})
		}
		approver++
	}
}

// FreeLapsedSeats unseats the approvers who have lost their authority or their passkey, and returns the others.
func (tx *Tx) FreeLapsedSeats(panel policy.Panel, approvers Approvers) []policy.Reviewer {
	var seated []policy.Reviewer
	approvals := len(tx.Approvals())
	for i, decision := range tx.Decisions {
		if decision.Kind != store.Approval {
			continue
		}
		// Someone who could not be looked up keeps the seat for now. Dispatch asks again.
		reviewer := decision.Reviewer
		if fresh, asked := approvers[i]; asked && fresh.LookupErr == nil {
			reviewer = fresh.Reviewer
			reviewer.Keeps = decision.Reviewer.Keeps
		}
		if _, refusal := panel.Join(seated, reviewer); refusal != nil || tx.LostPasskey(decision) {
			tx.Apply(lifecycle.Lapsed{Decision: i})
			continue
		}
		// A later escalation opens no seat to an approval that was given before it.
		reviewer = panel.Consider(reviewer)
		reviewer.StandsIn = slices.DeleteFunc(reviewer.StandsIn, func(seat policy.GroupName) bool {
			return !slices.Contains(decision.Reviewer.StandsIn, seat)
		})
		seated = append(seated, reviewer)
	}
	if len(seated) < approvals { // someone who had moved to make room may move back
		tx.Reseat(policy.Seat(tx.Verdict.Seats, seated))
	}
	return seated
}
