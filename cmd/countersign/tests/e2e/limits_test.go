package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

// allowing lets refunds through unreviewed on a condition, up to 1,000 a day.
func allowing(when, limit string) option {
	return withPolicy("\nrules:\n", fmt.Sprintf(`
limits:
  - {name: daily, actions: [orders.refund], sum: args.amount, per: [agent], window: 24h, max: 1000, %s}
rules:
  - {name: small, actions: [orders.refund], when: %q, then: allow}
`, limit, when))
}

var allowingSmall = allowing("args.amount <= 600", "counts: unreviewed")

func refundOn(order string, amount int) string {
	return fmt.Sprintf(`{"action": "orders.refund", "args": {"order": %q, "amount": %d}}`, order, amount)
}

func TestExactlyTheBudgetRunsUnreviewed(t *testing.T) {
	t.Parallel()
	for _, counts := range []string{"counts: all", "counts: unreviewed"} {
		t.Run(counts, func(t *testing.T) {
			t.Parallel()
			storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
				w := newWorld(t, db, allowing("args.amount <= 600", counts))
				replicas := []*replica{w.start()}
				if db.IsPostgres() {
					replicas = append(replicas, w.start())
				}
				var calls sync.WaitGroup
				replies := make([]reply, 30)
				for i := range replies {
					through := &world{T: t, replica: replicas[i%len(replicas)]}
					calls.Go(func() {
						replies[i] = through.post(with(refundOn(fmt.Sprint(i), 100), fmt.Sprintf(`"session": "s%d"`, i)))
					})
				}
				calls.Wait()
				for _, r := range replies {
					if p := w.proposal(r, http.StatusCreated); p.State != client.Pending {
						w.ends(p.ID, client.Executed)
					}
				}
				w.restart()
				w.wantState(w.propose(refund(1)).ID, client.Pending)
				w.wantEffects(10)
			})
		})
	}
}

func TestAWindowSlidesToTheSecond(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		charged := w.clock.Now()
		first := w.propose(refundOn("1", 600))
		w.eventually("it has run, with the clock standing still", func() bool { return w.get(first.ID).Done })
		w.wantText("the message", w.ends(first.ID, client.Executed).Message, `The limit "daily" allows $10.00 per 24h. This request uses $6.00 and leaves $4.00.`)

		w.clock.Advance(w.clock.Until(charged.Add(24*time.Hour - time.Second)))
		over := w.wantState(w.propose(refundOn("2", 600)).ID, client.Pending)
		w.wantText("the message", over.Message, "It needs review because of a limit.", `limit "daily"`, "$4.00 is left")
		w.clock.Advance(3 * time.Second)
		w.ends(w.propose(refundOn("3", 600)).ID, client.Executed)
		w.card(support, over.ID, `would exceed the limit "daily", which allows $10.00 per 24h. This request needs $6.00, and $4.00 is left.`)
	}, allowingSmall)
}

func TestALimitIsReleasedOnlyByWhatIsKnownNotToHaveRun(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(func(rw http.ResponseWriter, _ order) { rw.WriteHeader(http.StatusNotFound) })
		w.ends(w.propose(refundOn("1", 600)).ID, client.Failed)
		w.target.answerWith(hangUp)
		unknown := w.ends(w.propose(refundOn("2", 600)).ID, client.Indeterminate)
		w.wantState(w.propose(refundOn("3", 600)).ID, client.Denied)
		w.command(ann, "settle "+unknown.ID+" failed")
		w.command(ann, "mark "+unknown.ID+" incident", "ran, or may have run, can be marked. This proposal is in the state “failed”.")
		w.ends(w.propose(refundOn("4", 600)).ID, client.Indeterminate)
	}, allowing("true", "over: deny"))
}

func TestAnAgentsOwnReportReleasesNoLimit(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(refundOn("1", 600))
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
		w.proposal(w.report(p.ID, `{"state": "failed"}`), http.StatusOK)
		w.wantState(w.propose(refundOn("2", 600)).ID, client.Pending)
	}, allowingSmall, withPolicy("editable: [amount, currency]\n    execute: {executor: target}", "execute: caller"))
}

func TestASuccessorIsNotCountedAgainstItsPredecessor(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, _ := w.ask(support, refund(900))
		w.restart(withPolicy("Approve and refund", "Approve and pay back"))
		w.card(support, w.wantState(w.successor(p.ID), client.Pending).ID, "allows $10.00 per 24h. This request uses $9.00 and leaves $1.00.")
		w.wantState(w.propose(refund(101)).ID, client.Denied)
		w.wantState(w.propose(refund(100)).ID, client.Pending)
	}, allowing("false", "over: deny"))
}

func TestANewCounterpartyNeedsReviewUntilTheActionHasRunForIt(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, card := w.ask(support, refundOn("A", 1))
		w.wantState(w.propose(refundOn("A", 2)).ID, client.Pending)
		w.approve(ann, card)
		w.ends(first.ID, client.Executed)
		w.ends(w.propose(refundOn("A", 3)).ID, client.Executed)
		w.wantState(w.propose(refundOn("B", 3)).ID, client.Pending)
	}, allowing("!history.new_counterparty", "counts: unreviewed"), withPolicy("editable: [amount, currency]", "counterparty: args.order"))
}

func TestASessionThatWentQuietOrIsNewHasNoStanding(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		in := func(session string, amount int) string {
			return w.propose(with(refund(amount), fmt.Sprintf(`"session": %q`, session))).ID
		}
		w.wantState(in("one", 1), client.Pending)
		w.ends(in("one", 2), client.Executed)
		w.wantState(in("two", 3), client.Pending)
		w.clock.Advance(11 * time.Minute)
		w.wantState(in("one", 4), client.Pending)
	}, allowing("history.idle < duration('10m')", "counts: unreviewed"))
}

func (w *world) rejected(request string) client.Proposal {
	w.Helper()
	p, card := w.ask(support, request)
	w.decide(ann, card, "Reject", "not_needed", "They kept the goods")
	return w.wantState(p.ID, client.Rejected)
}

func TestARejectedActionCannotBeSentAgainOrSplit(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first := w.rejected(refund(900))
		again := w.wantState(w.propose(with(refund(900), `"why": "Other words"`), "Idempotency-Key", "new").ID, client.Denied)
		w.wantText("the message", again.Message, first.ID, ", with the comment “They kept the goods”). It cannot be repeated until 1h after")

		part := w.rejected(refund(450))
		w.card(support, part.ID, first.ID, "They kept the goods", "amount from $9.00 to $4.50")
		w.wantState(w.propose(refund(900)).ID, client.Denied)
		w.rejected(refund(300))
		for _, amount := range []int{1, 900} { // a new request, and a rejected one
			blocked := w.wantState(w.propose(refund(amount)).ID, client.Denied)
			w.wantText("the message", blocked.Message, "3 times in a row", "No change to the request will help")
		}
		w.ends(w.propose(refundOn("another", 1)).ID, client.Executed)
		w.wantEffects(1)
	}, allowingSmall)
}

func TestACoolDownEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*world){
		"in time":        func(w *world) { w.clock.Advance(time.Hour) },
		"by an approval": func(w *world) { w.ends(w.approved(refund(800)).ID, client.Executed) },
		"by an owner": func(w *world) {
			w.command(fay, "clear orders.refund order/A-1", "Only the owners")
			w.command(bob, "clear orders.refund order/A-2", "There is no cool-down")
			w.command(bob, "clear orders.refund order/A-1", "is over")
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.rejected(refund(900))
				end(w)
				w.ends(w.propose(refund(450)).ID, client.Executed)
				w.wantState(w.propose(refund(900)).ID, client.Pending)
			}, allowingSmall)
		})
	}
}

func TestALimitThatBeginsToApplyBeforeDispatchIsCharged(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		from := w.clock.Now().Add(time.Hour).Format(time.RFC3339)
		w.restart(allowing("false", fmt.Sprintf(`over: deny, when: "now > timestamp('%s')"`, from)))
		first, firstCard := w.ask(support, refundOn("1", 600))
		second, secondCard := w.ask(support, refundOn("2", 600))
		w.clock.Advance(2 * time.Hour)
		w.approve(ann, firstCard)
		w.card(support, w.successor(first.ID), "allows $10.00 per 24h. This request uses $6.00 and leaves $4.00.")
		w.approve(ann, secondCard)
		w.ends(second.ID, client.Revoked)
		w.wantEffects(0)
	})
}

func TestARevocationStartsACoolDown(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		allowed := w.propose(refund(100))
		w.awaitRefusal(allowed.ID)
		w.command(ann, "revoke "+allowed.ID, "It is revoked")
		w.target.setBusy(false)

		w.wantText("the message", w.wantState(w.propose(refund(100)).ID, client.Denied).Message, allowed.ID, "was revoked", "Ann stopped it")
		w.card(support, w.propose(refund(99)).ID, allowed.ID, "was revoked", "amount from $1.00 to $0.99")
		w.clock.Advance(time.Hour)
		w.ends(w.propose(refund(100)).ID, client.Executed)
		w.wantEffects(1)
	}, allowingSmall)
}
