package e2e

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

func TestEachSideOfAnEditKeepsItsOwnCurrency(t *testing.T) {
	onEachSurface(t, func(w *world) {
		first, card := w.shows(refund(1250))
		w.edits(ann, card, map[string]string{"arg_0": "1000"})
		second := w.wantState(first.ID, client.Superseded).SupersededBy
		w.edits(ann, w.reads(second), map[string]string{"arg_0": "900", "arg_1": "EUR"})
		third := w.wantState(second, client.Superseded).SupersededBy
		w.reads(third, "$12.50 → $10.00 (1250 → 1000) changed by Ann", "$10.00 → €9.00 (1000 → 900)")
		w.wantText("the arguments", string(w.get(third).Args), `"amount":900`)
	})
}

func TestABudgetForEachCurrencyReadsInThatCurrency(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		inEuros := strings.Replace(refundOn("2", 700), `"amount"`, `"currency": "EUR", "amount"`, 1)
		w.propose(refundOn("1", 600))
		p := w.propose(inEuros)
		const usage = `The limit "daily" allows €10.00 per 24h. This request brings the total to €7.00.`
		w.wantText("the message", p.Message, usage)
		w.card(support, p.ID, usage)
		denied := w.wantState(w.propose(refundOn("3", 500)).ID, client.Denied)
		w.wantText("the denial", denied.Message, "This request adds $5.00 to the $6.00 already used.")
		w.pageInOrder("ann", "/limits", "1,000 minor units", "€7.00 of €10.00", "$6.00 of $10.00")
	}, withPolicy("\noverrides:", `
limits:
  - {name: daily, actions: [orders.refund], sum: args.amount, per: [args.currency], window: 24h, max: 1000, over: deny}
overrides:`))
}
