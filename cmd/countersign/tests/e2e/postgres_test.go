package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestTwoReplicasWorkBehindAPooler(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t).PgBouncer(t, 3))
	w.start()
	p, card := w.ask(support, email)
	w.start()
	w.approve(ann, card)
	w.ends(p.ID, client.Executed)
	w.card(support, p.ID, "Executed")
	w.ends(w.propose(smallCredit).ID, client.Executed)
	w.wantEffects(2)
	w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered")
}

func (w *world) oversightNotices(part string) (count int) {
	for _, message := range w.slack.Messages(security) {
		if strings.Contains(message.Text, part) {
			count++
		}
	}
	return count
}

func TestNothingRunsAgainAfterAFailoverThatLosesCommits(t *testing.T) {
	t.Parallel()
	primary := storetest.OwnPostgres(t)
	standby := primary.Standby(t)
	proxy := primary.Database.Proxy(t)
	w := newWorld(t, proxy.Database)
	w.start()
	w.start()
	pending, card := w.ask(support, email)
	approved := w.approveWhileBusy(oncall, deploy, pat)

	standby.Lag(t)
	w.target.setBusy(false)
	w.approve(ann, card)
	w.ends(pending.ID, client.Executed)
	w.ends(approved.ID, client.Executed)
	w.target.answerWith(w.target.hang)
	lost := w.approved(refund(100))
	w.eventually("a third call is in flight", func() bool { return len(w.target.received()) == 3 })
	// Both replicas see the lost commits. The fake clock would outrun the time that one gives the other to report them.
	w.use(w.replicas[0])
	w.propose(refund(200))
	w.use(w.replicas[1])

	standby.Promote(t)
	proxy.Redirect(standby.Server)
	const alert = "The database has lost recent changes"
	w.inTime("oversight is told", func() bool { return w.oversightNotices(alert) > 0 })
	w.target.release()
	w.toldOfLateReply(lost.ID, "ran: HTTP 200")
	for _, r := range w.replicas {
		w.use(r)
		w.inTime("it denies", func() bool { return strings.Contains(w.post(smallCredit).body, "paused") })
	}

	w.command(commander, "resume", "Nothing is paused")
	w.wantState(pending.ID, client.Revoked)
	w.wantState(approved.ID, client.Indeterminate)
	w.ends(w.propose(smallCredit, "Idempotency-Key", "new").ID, client.Executed)
	w.wantEffects(4)
	w.wantAudit("", "policy_published", "restored:rolled_back", "paused", "orphaned_reply:accepted", "resumed")
	if told := w.oversightNotices(alert); told != 1 {
		w.Errorf("oversight was told %d times", told)
	}
}

func TestAFailoverDoublesNoCardAndKeepsTheTrailWhole(t *testing.T) {
	t.Parallel()
	primary := storetest.OwnPostgres(t)
	standby := primary.Standby(t)
	proxy := primary.Database.Proxy(t)
	w := newWorld(t, proxy.Database, withPasskeyAddress)
	w.start()
	browser, phone := w.invited("ann")
	invitation := w.invite("bob")
	reviewed, card := w.ask(support, email)
	w.target.setBusy(true)
	allowed := w.propose(smallCredit)
	w.awaitRefusal(allowed.ID)

	standby.Lag(t)
	w.target.answerWith(func(reply http.ResponseWriter, _ order) { reply.WriteHeader(http.StatusInternalServerError) })
	w.target.setBusy(false)
	w.card(support, allowed.ID, "Outcome unknown")
	calls := len(w.target.received())
	w.target.answerWith(func(reply http.ResponseWriter, o order) {
		w.target.hang(reply, o)
		fmt.Fprint(reply, `{"sent": true}`)
	})
	w.approve(ann, card)
	w.eventually("the reviewed call is in flight", func() bool { return len(w.target.received()) > calls })

	standby.Promote(t)
	proxy.Redirect(standby.Server)
	w.inTime("oversight is told", func() bool { return w.oversightNotices("has lost recent changes") > 0 })
	w.target.release()
	w.toldOfLateReply(reviewed.ID, "ran: HTTP 200")
	w.wantTurnedAway(browser.signIn(phone), "suspended", "suspended_passkey")
	w.wantTurnedAway(browser.accept(invitation), "not known here", "unknown_invitation")
	w.inTime("the card is on record", func() bool {
		return w.db.Count(w, "SELECT count(*) FROM jobs WHERE job LIKE '%post_card%'") == 0
	})
	if cards := w.count(support, "Proposal "+allowed.ID+" · digest"); cards != 1 {
		w.Errorf("it has %d cards", cards)
	}
}

func TestAReplicaWhoseClockIsFarOffDecidesNothing(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"behind": -time.Hour, "ahead": time.Hour} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, storetest.Postgres(t))
			host := &skewedClock{Clock: clockwork.NewRealClock()}
			w.hostClock = host
			w.start()
			p, card := w.ask(support, email)

			host.skew.Store(int64(skew))
			w.answered(ann, card, "Approve and send", "could not confirm")
			w.wantProblem(w.post(smallCredit), http.StatusServiceUnavailable)
			w.eventually("it says why", func() bool { return strings.Contains(w.call("", http.MethodGet, "/readyz", "").body, "clock") })
			w.wantState(p.ID, client.Pending)

			host.skew.Store(0)
			w.approve(ann, card)
			w.ends(p.ID, client.Executed)
			w.wantEffects(1)
		})
	}
}

type skewedClock struct {
	clockwork.Clock
	skew atomic.Int64
}

func (c *skewedClock) Now() time.Time { return c.Clock.Now().Add(time.Duration(c.skew.Load())) }

func (u *upgrade) theReleasedProgramIsToldToGo() {
	u.start()
	if version := u.db.Count(u, "SELECT max(version_id) FROM goose_db_version"); version <= 6 {
		u.Errorf("the released program would find its own version, %d", version)
	}
}

func (u *upgrade) anotherProgramsVersionsAreLeftAlone() {
	u.db.Exec(u, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (7, TRUE), (20240101120000, TRUE)")
	u.start()
	u.wantJoined(refundOn("Held-1", 900), u.id("held"))
	if rows := u.db.Count(u, "SELECT count(*) FROM goose_db_version"); rows != 9 {
		u.Errorf("the shared table has %d rows, want the 9 that it had", rows)
	}
	u.db.Exec(u, "CREATE TABLE secrets (id TEXT)") // it is gone, and the released program cannot start without it
}

func (u *upgrade) storedDispatchesAreMarked() {
	stored := u.db.Count(u, `SELECT count(*) FROM jobs WHERE job LIKE '%"dispatch"%'`)
	u.records()
	if marked := u.db.Count(u, "SELECT count(*) FROM jobs WHERE is_dispatch"); marked != stored || stored == 0 {
		u.Errorf("%d of %d dispatches are marked", marked, stored)
	}
}
