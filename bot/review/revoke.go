package review

import (
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// revoke stops an approved proposal before it is reserved.
func revoke(snap *engine.Snapshot, who engine.Person) step {
	return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		refusal := snap.Access.CheckRevoke(who, tx.Proposal)
		switch {
		case tx.Done():
			return refuse(engine.TooLate, "It is too late to revoke. %s", card.Outcome(tx.Proposal))
		case refusal != nil:
			return bot.Answer{}, refusal
		case tx.State == store.Pending:
			return refuse(engine.NotApplicable, "It is not approved yet. Press Reject on its card instead.")
		case tx.State != store.Approved:
			return refuse(engine.TooLate, "It is too late: the call has already left for the executor.")
		}
		tx.Apply(lifecycle.Revoked{By: who.Reviewer, Account: who.Account, Note: card.Brief(who.Name) + " stopped it."})
		return reply("It is revoked, and will not run."), nil
	}
}
