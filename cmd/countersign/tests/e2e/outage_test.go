package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

// startWithOutage starts a server whose database can be taken away: PostgreSQL's network, or SQLite's tables.
func startWithOutage(t *testing.T, db storetest.Database) (w *world, begin, end func()) {
	begin = func() { db.Exec(t, "ALTER TABLE head RENAME TO no_head; ALTER TABLE proposals RENAME TO no_proposals") }
	end = func() { db.Exec(t, "ALTER TABLE no_proposals RENAME TO proposals; ALTER TABLE no_head RENAME TO head") }
	if db.IsPostgres() {
		proxy := db.Proxy(t)
		db, begin, end = proxy.Database, proxy.Cut, proxy.Restore
	}
	w = newWorld(t, db)
	w.start()
	return w, begin, end
}

func TestNothingRunsWhileTheDatabaseIsAwayAndAllResumesAfterwards(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		w, takeAway, bringBack := startWithOutage(t, db)
		waiting, card := w.ask(support, email)
		w.approveWhileBusy(support, refund(100), ann)

		takeAway()
		w.target.setBusy(false)
		w.wantProblem(w.post(smallCredit, "Idempotency-Key", "k"), http.StatusServiceUnavailable)
		w.wantProblem(w.call(helperToken, http.MethodGet, "/v1/proposals/"+waiting.ID, ""), http.StatusServiceUnavailable)
		w.wantText("/readyz", w.call("", http.MethodGet, "/readyz", "").body, "database: ")
		w.answered(ann, card, "Approve and send", "could not confirm")
		w.inTime("the dispatch has failed", func() bool { return strings.Contains(w.log.String(), "job=dispatch") })
		if calls := w.target.received(); len(calls) > 0 {
			w.Fatalf("calls left without the database: %+v", calls)
		}

		bringBack()
		w.use(w.replica)
		w.eventually("a proposal is taken", func() bool { return w.post(smallCredit, "Idempotency-Key", "k").status == http.StatusOK })
		w.inTime("the refund and the credit have run", func() bool { return len(w.target.received()) >= 2 })
		w.wantEffects(2)
		w.wantAudit(waiting.ID, "proposed")
	})
}

// Each write here is committed, and the server cannot know it.
func TestACommitWhoseAnswerIsLostSendsNothingAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(*world, *storetest.Proxy){
		"a proposal": func(w *world, proxy *storetest.Proxy) {
			proxy.LoseAnswerTo(`"proposed"`)
			w.wantProblem(w.post(email, "Idempotency-Key", "k"), http.StatusServiceUnavailable)
			p := w.proposal(w.post(email, "Idempotency-Key", "k"), http.StatusOK)
			w.approve(ann, w.card(support, p.ID))
			w.card(support, p.ID, "Executed")
			w.wantEffects(1)
			w.wantMessages(support, 1)
		},
		"an approval": func(w *world, proxy *storetest.Proxy) {
			p, card := w.ask(support, email)
			proxy.LoseAnswerTo(`"approved"`)
			w.answered(ann, card, "Approve and send", "could not confirm")
			w.card(support, p.ID, "Executed")
			w.wantEffects(1)
			w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered")
		},
		"a reservation": func(w *world, proxy *storetest.Proxy) {
			proxy.LoseAnswerTo(`"reserved"`)
			p := w.approved(email)
			w.eventually("the attempt is on disk", func() bool { return len(w.get(p.ID).Attempts) > 0 })
			w.clock.Advance(time.Hour)
			w.ends(p.ID, client.Indeterminate)
			w.wantEffects(0)
			w.wantAudit(p.ID, "proposed", "approved", "reserved", "timed_out")
		},
		"an outcome": func(w *world, proxy *storetest.Proxy) {
			proxy.LoseAnswerTo(`"answered"`)
			p := w.approved(email)
			w.card(support, p.ID, "Executed")
			w.wantEffects(1)
			w.wantText("the log", w.log.String(), "cannot record an executor's reply")
			w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := storetest.Postgres(t).Proxy(t)
			w := newWorld(t, proxy.Database)
			w.start()
			story(w, proxy)
		})
	}
}
