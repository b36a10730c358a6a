package review

import (
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A decision that needs a passkey takes two presses in the console. The first makes every check, records nothing,
// and is answered with a challenge. The second makes the checks again, and brings the assertion.

var errNothingToSign = policy.Refuse(engine.NotApplicable,
	"This needs no passkey, so nothing was done. Decide it with the buttons on its card.")

// signable is a decision that has passed every check but that of its signature.
type signable struct {
	kind store.DecisionKind
	// txs are those of the proposals that it covers.
	txs            []*engine.Tx
	needsSignature bool
	answer         string
	grounds        card.Grounds
	// shown is the card to sign under, if that is not the proposal's own.
	shown *card.Card
}

func (s seat) needsSignature() bool {
	return s.decided.Decision.Kind == store.Approval && s.tx.Verdict.NeedsSignature()
}

// takeSigned records one decision for all the seats, once it has any signature that it needs.
func (b press) takeSigned(
	seats []seat, grounds card.Grounds, confirmation func() bot.Answer,
) (bot.Answer, *policy.Refusal) {
	decision := signable{
		kind: store.Approval, needsSignature: slices.ContainsFunc(seats, seat.needsSignature),
		answer: seats[0].decided.Answer, grounds: grounds,
	}
	for _, each := range seats {
		decision.txs = append(decision.txs, each.tx)
	}
	return b.withSignature(decision, func(signature *store.Signature) bot.Answer {
		for _, each := range seats {
			each.decided.Decision.Signature = signature
			each.take(b.snap, grounds)
		}
		return confirmation()
	})
}

// withSignature calls take with the decision's signature, or with nil if it needs none. Until the press has a valid
// one, it asks for it or refuses.
func (b press) withSignature(d signable, take func(*store.Signature) bot.Answer) (bot.Answer, *policy.Refusal) {
	tx := d.txs[0]
	switch {
	case !d.needsSignature && b.onlyToSign:
		return bot.Answer{}, errNothingToSign
	case !d.needsSignature:
		return take(nil), nil
	case !b.canSignHere(tx):
		return b.sendToConsole(tx)
	case b.signed == nil:
		keys, refusal := b.snap.Signing.KeysOf(tx, b.who.Who)
		return b.askToSign(d, keys), refusal
	}
	signature, refusal := b.snap.Signing.Accept(tx, b.statement(d, b.signed.Nonce), *b.signed)
	if refusal != nil {
		return bot.Answer{}, refusal
	}
	return take(signature), nil
}

// canSignHere reports whether the person is in the console, and has a passkey or has just used one.
func (b press) canSignHere(tx *engine.Tx) bool {
	if b.who.Account.Platform != policy.Console {
		return false
	}
	_, refusal := b.snap.Signing.KeysOf(tx, b.who.Who)
	return refusal == nil || b.signed != nil
}

// sendToConsole answers someone who cannot sign here: with a link, or with why that would not help.
func (b press) sendToConsole(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
	if _, refusal := b.snap.Signing.KeysOf(tx, b.who.Who); refusal != nil {
		return bot.Answer{}, refusal
	}
	request := b.request
	if request.Verb == card.Approve {
		request.Which = 0 // the page is no private copy
	}
	return replyWith(b.snap.Cards.SigningLink(request)), nil
}

func (b press) askToSign(d signable, keys []store.Passkey) bot.Answer {
	statement := b.statement(d, engine.NewNonce(d.txs[0].Now))
	request := b.snap.Signing.Request(statement, keys)
	request.Summary = card.SigningSummary(b.request, statement, d.answer, d.grounds)
	return bot.Answer{Kind: bot.Sign, Card: d.shown, Signing: request}
}

// statement is made from the records on both presses. Only the nonce comes back from the browser.
func (b press) statement(d signable, nonce store.Nonce) store.Statement {
	statement := store.Statement{
		Decision: d.kind, Person: b.who.Who, Nonce: nonce, Answer: record.AnswerHash(d.txs[0].Proposal, d.answer),
	}
	for _, tx := range d.txs {
		statement.Digests = append(statement.Digests, tx.Digest)
	}
	return statement
}
