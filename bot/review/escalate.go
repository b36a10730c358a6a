package review

import (
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// escalate opens the seats to the next group up. It removes no seat, and extends nothing.
func (b press) escalate(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
	panel, refusal := b.admitToSteer(tx)
	if refusal != nil {
		return bot.Answer{}, refusal
	}
	if b.request.Which != len(tx.Escalations) { // a second press of the same button must not go a step further
		return refuse(engine.TooLate, "It has just been escalated. Look at its card again.")
	}
	seats, refusal := b.snap.Access.SeatsToEscalate(b.who, panel, tx.Proposal)
	if refusal != nil {
		return bot.Answer{}, refusal
	}

	var groups []policy.GroupName
	for _, seat := range seats {
		escalation := store.Escalation{Seat: seat, To: panel.Pace(seat).EscalateTo, By: b.who.Reviewer, At: tx.Now}
		tx.Apply(lifecycle.Escalated{Account: b.who.Account, Escalation: escalation})
		groups = append(groups, escalation.To)
	}
	b.snap.Router.Reroute(tx)
	return reply("Someone from %s can now decide it too. It expires no later than before.",
		policy.JoinGroups(slices.Compact(groups))), nil
}
