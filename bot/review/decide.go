package review

import (
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// decide is the step of Approve and Reject.
func (b press) decide(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
	found, refusal := b.findSeat(tx)
	if refusal != nil {
		return bot.Answer{}, refusal
	}

	if found.needsSignature() && !b.canSignHere(tx) { // before a form is filled in for nothing
		return b.sendToConsole(tx)
	}
	if found.question != nil {
		return b.answerQuestion(found, *found.question)
	}

	var grounds card.Grounds
	if card.NeedsForm(b.request.Verb, tx.Proposal) {
		form := b.snap.Cards.Form(b.request, tx.Proposal)
		if b.values == nil {
			return bot.Answer{Kind: bot.OpenForm, Form: form}, nil
		}
		var faults map[card.FieldName]string
		if grounds, faults = b.snap.Cards.ReadForm(b.request.Verb, b.values); len(faults) > 0 {
			return bot.Answer{Kind: bot.FixForm, Form: form, Errors: faults}, nil
		}
	}
	return b.takeSigned([]seat{found}, grounds, func() bot.Answer { return b.confirmation(tx) })
}

// confirmation tells the person that their decision is recorded.
func (b press) confirmation(tx *engine.Tx) bot.Answer {
	if b.request.Which == card.FromPrivateReply { // unlike a card in a channel, that will not change to show it
		return reply("Your decision is recorded. %s", card.Visible(card.Outcome(tx.Proposal)))
	}
	return bot.Answer{Kind: bot.Recorded, Text: "Your decision is recorded."}
}

// seat is a decision that the person may give, and the seating after it.
type seat struct {
	tx      *engine.Tx
	decided lifecycle.Decided
	seating policy.Seating
	// question is set if the decision must come with an answer.
	question *policy.Question
}

// findSeat says why, if the person cannot decide the proposal.
func (b press) findSeat(tx *engine.Tx) (seat, *policy.Refusal) {
	intent, refusal := stillPending(b.snap, tx)
	if refusal != nil {
		return seat{}, refusal
	}
	panel := b.snap.Access.Panel(tx.Proposal, intent.OnBehalfOf)
	approvals := len(tx.Approvals())
	seated := tx.FreeLapsedSeats(panel, b.approvers)
	if len(seated) < approvals {
		b.snap.Router.Reroute(tx)
	}

	who := b.who
	if b.request.Verb.Rejects() {
		rejection := lifecycle.Decided{Decision: who.Decision(store.Rejection, panel.Role(who.Reviewer), tx)}
		return seat{tx: tx, decided: rejection}, b.who.Explain(panel.AdmitToSteer(who.Reviewer))
	}
	approver, seating, refusal := panel.Approve(seated, who.Reviewer)
	who.Reviewer = approver
	approval := who.Decision(store.Approval, seating.Role(len(seated)), tx)
	decided := lifecycle.Decided{Decision: approval, Completes: len(seating.Open()) == 0}
	return seat{tx, decided, seating, intent.Question}, b.who.Explain(refusal)
}

// take records the decision.
func (s seat) take(snap *engine.Snapshot, grounds card.Grounds) {
	s.decided.Decision.Reason = grounds.Reason
	s.decided.Decision.Comment = s.tx.Scrub(grounds.Comment)
	s.tx.Reseat(s.seating)
	s.tx.Apply(s.decided)
	snap.Alerts.DrawForSecondLook(s.tx)
	snap.Router.Reroute(s.tx)
}
