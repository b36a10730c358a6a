package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestNoCallLeavesAfterItsReservationHasRunOut(t *testing.T) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
		w := newWorld(t, db)
		freeze := sync.OnceFunc(func() { w.clock.Advance(11 * time.Minute) })
		w.onLog = func(record slog.Record) {
			if record.Message == "reserved" { // which is logged between the commit and the call
				freeze()
			}
		}
		w.start()
		p := w.approved(email)
		w.toldOfLateReply("did not run")
		w.wantState(p.ID, client.Failed)
		w.wantEffects(0)
	})
}

func (w *world) toldOfLateReply(parts ...string) {
	w.Helper()
	w.inTime("oversight is told", func() bool { return w.oversightNotices("reply came late") > 0 })
	w.slack.WaitMessage(security, parts...)
	w.trailWant("the trail", w.trailVerify(), true)
}

// overdue returns a proposal whose call is still in flight, long after it was given up.
func (w *world) overdue(request string) client.Proposal {
	w.Helper()
	p := w.approved(request)
	w.eventually("the call is made", func() bool { return len(w.target.received()) == 1 })
	w.clock.Advance(11 * time.Minute)
	return p
}

func TestALateSuccessOverrulesASettlement(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(func(reply http.ResponseWriter, o order) {
			w.target.hang(reply, o)
			fmt.Fprint(reply, `{"refund": "re_1"}`)
		})
		p := w.ends(w.overdue(refund(900)).ID, client.Indeterminate)
		w.command(bob, "settle "+p.ID+" failed")
		w.wantState(p.ID, client.Failed)

		w.target.release()
		w.toldOfLateReply("was failed by then, and is now executed")
		w.wantText("the result", string(w.wantState(p.ID, client.Executed).Result), "re_1")
		w.wantState(w.propose(refund(101)).ID, client.Denied)
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "timed_out", "settled", "answered:accepted")
	}, withPolicy("\nactions:", "\nlimits:\n  - {name: per-order, actions: [orders.refund], sum: args.amount, max: 1000, window: 24h, over: deny}\nactions:"))
}

func TestALateRefusalIsRecordedAndChangesNoSettlement(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(func(reply http.ResponseWriter, o order) {
			w.target.hang(reply, o)
			reply.WriteHeader(http.StatusPaymentRequired)
		})
		p := w.ends(w.overdue(refund(100)).ID, client.Indeterminate)
		w.command(bob, "settle "+p.ID+" executed")

		w.target.release()
		w.toldOfLateReply("did not run: HTTP 402")
		w.wantState(p.ID, client.Executed)
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "timed_out", "settled", "answered:declined")
	})
}

func TestALateSuccessCountsAfterAnotherAttempt(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(w.target.hang)
		p := w.overdue(email)
		w.target.answerWith(func(reply http.ResponseWriter, _ order) { reply.WriteHeader(http.StatusBadRequest) })
		w.ends(p.ID, client.Indeterminate)

		w.target.release()
		w.toldOfLateReply("is now executed")
		w.wantState(p.ID, client.Executed)
		w.wantEffects(2)
	}, withPolicy("body, to]\n    execute: {executor: target", "body, to]\n    execute: {executor: target, idempotent: true"))
}
