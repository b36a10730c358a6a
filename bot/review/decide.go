package review

import (
	"math/rand/v2"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// decide is the step of Approve and Reject.
func (b press) decide(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
	intent, refusal := stillPending(b.snap, tx)
	if refusal != nil {
		return bot.Answer{}, refusal
	}
	decided, seating, refusal := b.seat(tx, b.snap.Access.Panel(tx.Proposal, intent.OnBehalfOf))
	if refusal != nil {
		return bot.Answer{}, b.who.Explain(refusal)
	}

	if card.NeedsForm(b.request.Verb, tx.Proposal) {
		form := b.snap.Cards.Form(b.request, tx.Proposal)
		if b.values == nil {
			return bot.Answer{Kind: bot.OpenForm, Form: form}, nil
		}
		reason, comment, faults := b.snap.Cards.ReadForm(b.request.Verb, b.values)
		if len(faults) > 0 {
			return bot.Answer{Kind: bot.FixForm, Form: form, Errors: faults}, nil
		}
		decided.Decision.Reason = reason
		decided.Decision.Comment = tx.Scrub(comment)
	}
	tx.Reseat(seating)
	tx.Apply(decided)
	drawForSecondLook(b.snap, tx)
	b.snap.Router.Reroute(tx)

	if b.request.Which == card.FromPrivateReply { // unlike a shared card, that will not change to show it
		return reply("Your decision is recorded. %s", card.Visible(card.Outcome(tx.Proposal))), nil
	}
	return bot.Answer{Kind: bot.Recorded, Text: "Your decision is recorded."}, nil
}

// seat finds the person a seat. It returns their decision and the seating after an approval, or why they have none.
func (b press) seat(tx *engine.Tx, panel policy.Panel) (lifecycle.Decided, policy.Seating, *policy.Refusal) {
	approvals := len(tx.Approvals())
	seated := tx.FreeLapsedSeats(panel, b.approvers)
	if len(seated) < approvals {
		b.snap.Router.Reroute(tx)
	}

	who := b.who
	if b.request.Verb == card.Reject {
		rejection := who.Decision(store.Rejection, panel.Role(who.Reviewer), tx)
		return lifecycle.Decided{Decision: rejection}, policy.Seating{}, panel.AdmitToSteer(who.Reviewer)
	}
	approver, seating, refusal := panel.Approve(seated, who.Reviewer)
	who.Reviewer = approver
	approval := who.Decision(store.Approval, seating.Role(len(seated)), tx)
	return lifecycle.Decided{Decision: approval, Completes: len(seating.Open()) == 0}, seating, refusal
}

// drawForSecondLook picks a share of completed reviews for oversight. No reviewer can tell beforehand which.
func drawForSecondLook(snap *engine.Snapshot, tx *engine.Tx) {
	if tx.State == store.Approved && rand.Float64() < float64(snap.Policy.Sample) {
		tx.Apply(lifecycle.Sampled{}, lifecycle.Alerted{
			Channels: snap.Policy.Channels(snap.Policy.Oversight),
			Notice:   snap.Cards.SecondLookAlert(tx.Proposal),
		})
	}
}
