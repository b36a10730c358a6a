package query

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
)

// withWorkingButtons leaves on a card the buttons that would work for the viewer, and says why the others would not.
func withWorkingButtons(ctx context.Context, snap *engine.Snapshot, who engine.Person, shown engine.Shown) card.Card {
	approvers := map[policy.ID]engine.Approvers{}
	return shown.Offering(func(verb card.Verb) *policy.Refusal {
		refusal := snap.Access.CheckPress(who, verb, shown.Proposals, approvers)
		seatIsTaken := refusal != nil && (refusal.Ground == policy.NoSeatLeft || refusal.Ground == policy.NotYet)
		if seatIsTaken && len(approvers) == 0 {
			// Whoever has the seat may since have lost the authority.
			for _, p := range shown.Proposals {
				approvers[p.ID] = snap.Directory.Approvers(ctx, p)
			}
			refusal = snap.Access.CheckPress(who, verb, shown.Proposals, approvers)
		}
		if uncertain(who, refusal) {
			return nil // the press asks again
		}
		return refusal
	})
}

// uncertain reports whether a refusal may be due only to a group that could not be looked up.
func uncertain(who engine.Person, refusal *policy.Refusal) bool {
	return refusal != nil && who.Explain(refusal).Ground == engine.LookupFailed
}
