package e2e

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

// spellings are one name in other case, in full-width letters, decomposed, and with an invisible character or white space.
var spellings = []string{"CAFÉ-1", "ｃafé-1", "cafe\u0301-1", "ca\u200bfé-1", " café-1", `café-1\t`}

func refundSpelt(order string, amount int) string {
	return fmt.Sprintf(`{"action": "orders.refund", "args": {"order": "%s", "amount": %d}}`, order, amount)
}

func TestARespeltResourceGetsNoOtherOwner(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for _, order := range []string{"VIP-1", "Vip-1", "ｖip-1", " vip-1"} {
			denied := w.wantState(w.propose(refundSpelt(order, 100)).ID, client.Denied)
			w.wantText("the message", denied.Message, "differs only in spelling from order/vip-*", "finance")
		}
		w.ask(finance, refundOn("vip-1", 5000))
		w.ask(support, refundOn("B-1", 5000))
		w.wantEffects(0)
	}, allowingSmall, withPolicy("owners:\n", "owners:\n  - {resource: order/vip-*, group: finance}\n"))
}

func TestARespeltResourceStaysInItsCoolDown(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.rejected(refundSpelt("café-1", 700))
		for i, order := range spellings {
			w.wantText("the message", w.wantState(w.propose(refundSpelt(order, 700)).ID, client.Denied).Message, "was rejected")
			w.wantState(w.propose(refundSpelt(order, 100+i)).ID, client.Pending)
		}
		w.command(ann, "clear orders.refund order/CAFÉ-1", "is over")
		w.ends(w.propose(refundSpelt("café-1", 200)).ID, client.Executed)
	}, allowingSmall)
}

func TestARespeltValueDrawsOnTheSameBudget(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.ends(w.propose(refundSpelt("café-1", 100)).ID, client.Executed)
		for _, order := range spellings {
			w.wantText("the message", w.wantState(w.propose(refundSpelt(order, 100)).ID, client.Denied).Message, "once")
		}
		w.ends(w.propose(refundSpelt("cafe-1", 100)).ID, client.Executed)
	}, allowingSmall, withPolicy("limits:\n", "limits:\n  - {name: once, actions: [orders.refund], per: [args.order], window: 24h, max: 1, over: deny}\n"))
}

func TestARespeltResourceSharesItsUnknownOutcome(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(hangUp)
		lost := w.ends(w.propose(refundSpelt("café-1", 100)).ID, client.Indeterminate)
		for _, order := range spellings {
			p, _ := w.ask(support, refundSpelt(order, 100))
			w.card(support, p.ID, lost.ID, "may already have happened")
		}
		w.wantEffects(1)
	}, allowingSmall)
}

func TestARespeltCounterpartyIsNew(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.ends(w.approved(refundOn("a-1", 100)).ID, client.Executed)
		w.ends(w.propose(refundOn("a-1", 101)).ID, client.Executed)
		w.wantState(w.propose(refundOn("A-1", 102)).ID, client.Pending)
	}, allowing("!history.new_counterparty", "counts: all"), withCounterparty)
}

var withCounterparty = withPolicy("    editable: [amount, currency]\n", "    editable: [amount, currency]\n    counterparty: args.order\n")
