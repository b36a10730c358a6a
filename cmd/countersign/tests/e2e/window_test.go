package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

var hourlyCap = withPolicy("\nrules:\n", `
limits:
  - {name: hourly, actions: [orders.refund], sum: args.amount, window: 1h, max: 1000, over: deny}
rules:
`)

func TestNoWindowSeesMoreRunThanItsLimit(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, card := w.ask(support, refundOn("1", 1000))
		w.clock.Advance(2 * time.Hour)
		w.wantState(w.propose(refundOn("2", 1000)).ID, client.Denied) // the first may still run in this window

		w.approve(ann, card)
		w.ends(first.ID, client.Executed)
		w.clock.Advance(59 * time.Minute)
		w.wantState(w.propose(refundOn("3", 1)).ID, client.Denied)
		w.clock.Advance(2 * time.Minute)
		w.wantState(w.propose(refundOn("4", 1000)).ID, client.Pending)
	}, hourlyCap)
}

func TestAChargeThatWaitedLongIsStillReleased(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first := w.propose(refundOn("1", 1000))
		w.clock.Advance(2 * time.Hour)
		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+first.ID+"/withdraw", ""), http.StatusOK)

		w.target.answerWith(hangUp)
		lost := w.ends(w.approved(refundOn("2", 1000)).ID, client.Indeterminate)
		w.clock.Advance(10 * time.Minute)
		w.wantState(w.propose(refundOn("3", 1)).ID, client.Denied)
		w.command(ann, "settle "+lost.ID+" failed", "on record")
		w.wantState(w.propose(refundOn("4", 1000)).ID, client.Pending)
		w.wantState(w.propose(refundOn("5", 1)).ID, client.Denied)
	}, hourlyCap)
}
