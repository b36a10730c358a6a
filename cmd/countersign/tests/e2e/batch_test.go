package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

func withAlikeRefunds(w *world) {
	withPolicy("    editable: [amount, currency]\n", "    editable: [amount, currency]\n    batch: {vary: [order, amount], max: 200}\n")(w)
}

func refundOf(order string, amount int) string {
	return fmt.Sprintf(`{"action": "orders.refund", "args": {"order": %q, "amount": %d}}`, order, amount)
}

// refundsOfOrders are for the orders B-1 and on, of $1.00 and on.
func refundsOfOrders(count int) (items []string) {
	for i := 1; i <= count; i++ {
		items = append(items, refundOf(fmt.Sprint("B-", i), 100*i))
	}
	return items
}

func (w *world) sendsItems(inOrder bool, items []string) reply {
	body := fmt.Sprintf(`{"in_order": %t, "why": "The outage", "items": [%s]}`, inOrder, strings.Join(items, ","))
	return w.call(helperToken, http.MethodPost, "/v1/batches", body)
}

func (w *world) proposesAll(items ...string) client.Batch {
	w.Helper()
	return decode[client.Batch](w, w.sendsItems(false, items), http.StatusCreated)
}

// sharedCard waits until the batch's card is posted, and is known to be.
func (w *world) sharedCard(b client.Batch, parts ...string) shown {
	w.Helper()
	w.eventually("the card is posted", func() bool { return w.get(b.Proposals[0].ID).Delivery == "posted" })
	return w.reads(b.ID, parts...)
}

func (w *world) allEnd(b client.Batch, want ...client.State) {
	w.Helper()
	for i, p := range b.Proposals {
		w.ends(p.ID, want[min(i, len(want)-1)])
	}
}

func (w *world) leavesOut(who string, card shown, numbers string) string {
	w.Helper()
	w.presses(who, card, "Leave out")
	return w.surface.submit(who, map[string]string{"items": numbers, "reason_code": "wrong_target"})
}

func TestAlikeItemsTakeOneDecision(t *testing.T) {
	onEachSurface(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(4)...)
		first := w.sharedCard(b, "4 calls of orders.refund, $10.00 in all", "4 separate calls", "B-1", "B-4", "$3.00", "The outage")
		if strings.Count(first.text, "USD") != 1 {
			w.Errorf("the card does not show the common currency once: %s", first.text)
		}
		w.pressesAsAStranger(onlooker, first, "Approve and refund all 4", "Only members of support")
		w.wantText("the form's answer", w.leavesOut(ann, first, "5"), "is not a number from 1 to 4")
		w.leavesOut(ann, first, "2")
		w.reads(b.ID, "3 calls of orders.refund, $8.00 in all", "Left out", "does not cover the 1 marked")

		w.presses(bob, first, "Approve and refund all 4") // an old copy covers no more than the new one
		w.allEnd(b, client.Executed, client.Rejected, client.Executed)
		w.reads(b.ID, "Executed: 3 of 4", "3 executed, 1 rejected")
		w.wantEffects(3)
		entries := w.wantAudit(b.Proposals[3].ID, "proposed", "approved", "reserved", "answered")
		if approval := entries[1]; string(approval.Digest) != b.Proposals[3].Digest || approval.Together != 3 {
			w.Errorf("the approval is recorded as %+v", approval)
		}
	}, withAlikeRefunds)
}

func TestOnlyAlikeItemsShareACard(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		inEuros := strings.Replace(refundOf("E-1", 100), "100", `100, "currency": "EUR"`, 1)
		b := w.proposesAll(append(refundsOfOrders(3), inEuros, refundOf("L-1", 60_000), refundOf("VIP", 5), refundOf("VIP", 6), email)...)
		card := w.sharedCard(b, "3 calls of")
		for _, alone := range b.Proposals[3:] {
			w.reads(alone.ID, "decided by itself")
		}
		w.presses(ann, card, "Approve and refund all 3")
		for i, p := range b.Proposals {
			if i < 3 {
				w.ends(p.ID, client.Executed)
			} else {
				w.wantState(p.ID, client.Pending)
			}
		}
		w.wantEffects(3)
	}, onSlack, withAlikeRefunds,
		withPolicy("\nrules:\n", "\nrules:\n  - {name: vip, actions: [orders.refund], when: args.order == 'VIP', then: review}\n"))
}

func TestACardTakesNoMoreThanItsMax(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(5)...)
		w.sharedCard(b, "2 calls of", "B-2")
		w.slack.WaitMessage(support, "2 calls of", "B-4", "of batch "+b.ID)
		w.reads(b.Proposals[4].ID)
		w.wantMessages(support, 3)
	}, onSlack, withAlikeRefunds, withPolicy("max: 200}", "max: 2}"))
}

func TestEachItemIsJudgedAgainstTheUsageOfThoseBeforeIt(t *testing.T) {
	const limit = "\nlimits:\n  - {name: daily, actions: [orders.refund], sum: args.amount, window: 24h, max: 650, over: deny}\n" +
		"  - {name: per-order, actions: [orders.refund], per: [args.order], window: 24h, max: 3}\nrules:\n"
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(append(refundsOfOrders(4), refundOf("small", 50))...)
		states := mapped(b.Proposals, func(p client.Proposal) client.State { return p.State })
		if want := []client.State{client.Pending, client.Pending, client.Pending, client.Denied, client.Pending}; !slices.Equal(states, want) {
			w.Errorf("the items are %v, want %v", states, want)
		}
		w.wantState(w.propose(refund(1)).ID, client.Denied)
		if card := w.sharedCard(b, "Limits, as all 4 were proposed", "$6.50"); card.has("per-order") {
			w.Errorf("the card gives one item's budget as that of all: %s", card.text)
		}
	}, onSlack, withAlikeRefunds, withPolicy("\nrules:\n", limit))
}

func TestABatchThatIsSentAgainRunsNothingTwice(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		items := append(refundsOfOrders(3), refundOf("B-1", 100))
		b := w.proposesAll(items...)
		again := w.proposesAll(items...)
		ids := func(b client.Batch) []string {
			return mapped(b.Proposals, func(p client.Proposal) string { return p.ID })
		}
		if b.Proposals[3].ID != b.Proposals[0].ID || !slices.Equal(ids(b), ids(again)) {
			w.Errorf("the proposals are %v, and then %v", ids(b), ids(again))
		}

		card := w.sharedCard(b)
		var clicks sync.WaitGroup
		for _, who := range []string{ann, bob, cat, ann} {
			clicks.Go(func() { _ = w.surface.press(who, card, "Approve and refund all 3", "") })
		}
		clicks.Wait()
		w.allEnd(b, client.Executed)
		w.allEnd(w.proposesAll(items...), client.Executed)
		w.wantMessages(support, 1)
		w.wantEffects(3)
	}, onSlack, withAlikeRefunds)
}

func TestASharedCardCoversNothingThatItDidNotShow(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(3)...)
		card := w.sharedCard(b)
		hidden := w.propose(refundOf("hidden", 40_000))
		w.reads(hidden.ID)
		w.stopAll()
		w.db.Exec(w, fmt.Sprintf("UPDATE shared_cards SET record = replace(record, '%s', '%s')", b.Proposals[2].ID, hidden.ID))
		w.start()

		w.pressesAndIsTold(ann, card, "Approve and refund all 3", "does not belong")
		w.wantEffects(0)
	}, onSlack, withAlikeRefunds)
}

func TestAnEditedItemLeavesItsSharedCard(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(3)...)
		card := w.sharedCard(b)
		own := w.types(ann, "show "+b.Proposals[1].ID, "B-2", "show "+b.ID)
		w.edits(ann, own, map[string]string{"arg_0": "150"})
		edited := w.ends(b.Proposals[1].ID, client.Superseded).SupersededBy
		w.reads(b.ID, "Replaced by "+edited)

		w.presses(bob, card, "Approve and refund all 3")
		w.allEnd(b, client.Executed, client.Superseded, client.Executed)
		now := decode[client.Batch](w, w.call(helperToken, http.MethodGet, "/v1/batches/"+b.ID, ""), http.StatusOK)
		if now.Done || now.Proposals[1].ID != edited || now.Proposals[1].State != client.Pending {
			w.Errorf("the batch is %+v", now)
		}
		w.wantEffects(2)
	}, onSlack, withAlikeRefunds)
}

func TestAPolicyChangeTakesItemsOffTheirSharedCard(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(2)...)
		card := w.sharedCard(b)
		w.restart(withPolicy("args.amount > 50000", "args.amount > 150"))
		w.pressesAndIsTold(ann, card, "Approve and refund all 2", "no longer waiting")
		w.reads(w.ends(b.Proposals[1].ID, client.Superseded).SupersededBy, "tier: commit")
		w.wantEffects(0)
	}, onSlack, withAlikeRefunds)
}

func TestAPauseHoldsABatchAndRevokeStopsIt(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(3)...)
		card := w.sharedCard(b)
		w.command(commander, "pause")
		w.presses(ann, card, "Approve and refund all 3")
		w.pressesAndIsTold(bob, w.reads(b.ID, "Held by a pause"), "Revoke", "You revoked 3 proposals")
		w.command(commander, "resume")
		w.allEnd(b, client.Revoked)
		w.wantEffects(0)
	}, onSlack, withAlikeRefunds)
}

func TestASharedCardIsRemindedOfEscalatedAndRestoredAsOne(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundsOfOrders(3)...)
		w.leavesOut(ann, w.sharedCard(b), "1")
		w.slack.Delete(w.reads(b.ID, "Left out").native.(slacktest.Message))
		w.clock.Advance(2 * time.Minute)
		card := w.sharedCard(b, "Left out")

		w.clock.Advance(time.Hour)
		w.sweepsUntil("a reminder is posted", func() bool { return w.count(support, "Still waiting", "2 calls of") > 0 })
		w.pressesAndIsTold(ann, card, "Escalate", "Someone from finance")
		w.must(w.slack.Press(fay, w.slack.WaitMessage(finance, "Batch "+b.ID), "Approve and refund these 2").Err)
		w.allEnd(b, client.Rejected, client.Executed)
		w.wantEffects(2)
		if reminders := w.count(support, "Still waiting"); reminders != 1 {
			w.Errorf("got %d reminders, want one", reminders)
		}
	}, onSlack, withAlikeRefunds, withPolicy(`channel: "slack:CSUPPORT"`, `channel: "slack:CSUPPORT", remind_after: 1h, escalate_to: finance`))
}

func TestABatchThatNoCardHoldsArrivesWholeAsAFile(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Slack over HTTP", "Discord over HTTP"} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				items := refundsOfOrders(200)
				items[0] = refundOf("1 │ $0.01", 100) // in a table, that would pass for an amount
				b := w.proposesAll(items...)
				card := w.sharedCard(b, "200 calls of", "does not show all of", "Item 1: order 1 │ $0.01 · amount $1.00")
				w.inTime("it can be approved", func() bool {
					card = w.reads(b.ID)
					return slices.Contains(card.buttons, "Approve and refund all 200")
				})
				w.wantText("the file", card.files["proposal-"+b.ID+".txt"], "B-2", "B-200", "$200.00", b.Proposals[199].ID)
			}, append(surfaces[name], withAlikeRefunds)...)
		})
	}
}

func TestAnItemWhoseOutcomeIsUnknownGetsACardToSettleItOn(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(func(rw http.ResponseWriter, o order) {
			if strings.Contains(o.Args, "B-2") {
				hangUp(rw, o)
			}
		})
		b := w.proposesAll(refundsOfOrders(2)...)
		w.presses(ann, w.sharedCard(b), "Approve and refund all 2")
		w.allEnd(b, client.Executed, client.Indeterminate)
		w.reads(b.ID, "Outcome unknown: 1 of 2")
		if card := w.reads(b.Proposals[1].ID); !slices.Contains(card.buttons, "It happened") {
			w.Errorf("its own card offers %q", card.buttons)
		}
	}, onSlack, withAlikeRefunds)
}

func TestABatchReadsABoundedNumberOfFacts(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const facts = "\n      f: {executor: files, each: 'lists.range(50)', path: '/{{ item }}', keep: [a]}"
		w.addFiles(func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, `{"a": 1}`) }, withReturns(facts))
		w.wantProblem(w.sendsItems(false, slices.Repeat([]string{returnOrder}, 21)), http.StatusUnprocessableEntity, "more than 1000 facts")
		w.wantNoProposals()
	})
}

func TestFiftyPlainItemsFitOnTheCardItself(t *testing.T) {
	onEachSurface(t, func(w *world) {
		card := w.sharedCard(w.proposesAll(refundsOfOrders(50)...), "1  │ B-1   │ $1.00", "50 │ B-50  │ $50.00")
		if len(card.files) > 0 || !slices.Contains(card.buttons, "Approve and refund all 50") {
			w.Errorf("the card has the files %q and the buttons %q", card.files, card.buttons)
		}
	}, withAlikeRefunds)
}

func TestLeavingAnItemOutStartsACoolDownThatItsSiblingsDoNotEnd(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		b := w.proposesAll(refundOf("A-1", 1), refundOf("A-1", 2), refundOf("A-1", 3), refundOf("A-1", 4))
		card := w.sharedCard(b)
		for _, number := range []string{"1", "2", "3"} {
			w.leavesOut(bob, card, number)
		}
		w.presses(ann, card, "Approve and refund all 4")
		w.allEnd(b, client.Rejected, client.Rejected, client.Rejected, client.Executed)
		w.wantState(w.propose(refundOf("A-1", 3)).ID, client.Denied)
	}, onSlack, withAlikeRefunds)
}

func TestNoItemShowsTheSecretOfAnother(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const body = `{"why": "From first-password to second-password", "items": [` +
			`{"action": "db.rotate", "args": {"password": "first-password"}}, {"action": "db.rotate", "args": {"password": "second-password"}},` +
			`{"action": "db.drop", "args": {"table": "t"}}]}`
		b := decode[client.Batch](w, w.call(helperToken, http.MethodPost, "/v1/batches", body), http.StatusCreated)
		for _, p := range b.Proposals {
			w.reads(p.ID, "From [secret] to [secret]")
		}
	}, onSlack)
}
