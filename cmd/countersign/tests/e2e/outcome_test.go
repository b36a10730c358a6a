package e2e

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestALostReplyIsCalledUnknownAndNeverSentAgain(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(hangUp)
		p, card := w.ask(support, refund(100), "Idempotency-Key", "A-12")
		w.approve(ann, card)
		w.wantText("the message", w.ends(p.ID, client.Indeterminate).Message, "may have happened", "Do not retry")
		w.card(support, p.ID, "Outcome unknown", "may have happened")
		w.slack.WaitMessage(support, "An action may have happened", p.ID)
		w.slack.WaitMessage(security, "An action may have happened", p.ID, "Someone from support must look")
		w.answered(bob, card, "Approve and refund", "may have happened")

		w.restart()
		w.clock.Advance(time.Hour)
		if again := w.proposal(w.post(refund(100), "Idempotency-Key", "A-12"), http.StatusOK); again.State != client.Indeterminate {
			w.Errorf("the repeat is %s", again.State)
		}
		_, next := w.ask(support, refund(100))
		w.wantText("a new proposal's card", next.Text, p.ID, "may already have happened")
		w.wantEffects(1)
	})
}

func TestAfterAnUnknownOutcomeEvenAnAllowedActionNeedsReview(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const credit = `{"action": "credit.grant", "args": {"amount": 5}}`
		w.target.answerWith(hangUp)
		w.ends(w.propose(credit).ID, client.Indeterminate)
		w.wantState(w.propose(credit).ID, client.Pending)
		w.ends(w.propose(`{"action": "orders.lookup", "args": {"order": "A-1"}}`).ID, client.Failed)
		w.wantEffects(2)
	})
}

func TestAnExecutorsRefusalIsAFailure(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(func(rw http.ResponseWriter, _ order) { http.Error(rw, "no such order", http.StatusNotFound) })
		p, card := w.ask(support, refund(100))
		w.approve(ann, card)
		w.wantText("the result", string(w.ends(p.ID, client.Failed).Result), "no such order")
		w.card(support, p.ID, "Failed", "HTTP 404")
	})
}

func TestABusyExecutorIsTriedAgain(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.approveWhileBusy(support, refund(100), ann)
		w.target.setBusy(false)
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
	})
}

func TestNoCallLeavesUnlessItsAttemptIsOnDisk(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		restore := w.db.FailAudit(w, `"reserved"`)
		w.approve(ann, card)
		w.inTime("the reservation has failed twice", func() bool { return strings.Count(w.log.String(), "job=dispatch") >= 2 })
		if w.wantState(p.ID, client.Approved); len(w.target.received()) > 0 {
			w.Fatal("a call left")
		}
		restore()
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
	})
}

func TestNothingIsAcknowledgedThatCouldNotBeAudited(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.db.FailAudit(w, "event")
		w.answered(ann, card, "Approve and send", "could not confirm")
		w.wantProblem(w.post(refund(100)), http.StatusServiceUnavailable)
		w.wantState(p.ID, client.Pending)
		w.wantEffects(0)
		w.wantMessages(support, 1)
	})
}

func TestAnOutcomeThatCannotBeAuditedIsRecordedLate(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		restore := w.db.FailAudit(w, `"answered"`)
		w.approve(ann, card)
		w.eventually("the record fails", func() bool { return strings.Contains(w.log.String(), "cannot record an executor's reply") })
		w.clock.Advance(time.Hour)
		w.ends(p.ID, client.Indeterminate)

		restore()
		w.card(support, p.ID, "Executed")
		w.wantEffects(1)
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "timed_out", "answered:accepted")
	})
}

func TestAStopWaitsForTheCallInFlight(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(w.target.hang)
		p, card := w.ask(support, email)
		w.approve(ann, card)
		w.eventually("the call is made", func() bool { return len(w.target.received()) == 1 })
		go w.stop()
		w.eventually("the server stops listening", func() bool { return w.call("", http.MethodGet, "/healthz", "").status == 0 })

		w.restart() // releases the executor
		w.wantState(p.ID, client.Executed)
		w.card(support, p.ID, "Executed")
	})
}

func TestAKilledServerLosesNoCardAndRepeatsNoCall(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		w := newWorld(t, db)
		kill := w.startChild()
		w.target.answerWith(w.target.hang)
		inFlight, card := w.ask(support, refund(100), "Idempotency-Key", "A-12")
		w.approve(ann, card)
		w.eventually("the call is made", func() bool { return len(w.target.received()) == 1 })

		w.slack.FailNext(slacktest.PostMessage, 1, slacktest.DropReply())
		inDoubt := w.propose(refund(200))
		w.slack.WaitMessage(support, inDoubt.ID)
		lift := w.slack.Fail(slacktest.PostMessage, slacktest.ErrorCode("service_unavailable"))
		unposted := w.propose(refund(300))
		kill()
		lift()

		w.clock.Advance(time.Hour)
		w.start()
		w.ends(inFlight.ID, client.Indeterminate)
		w.card(support, inFlight.ID, "Outcome unknown")
		w.proposal(w.post(refund(100), "Idempotency-Key", "A-12"), http.StatusOK)
		for _, id := range []string{inDoubt.ID, unposted.ID} {
			w.inTime("the card is posted", func() bool { return w.get(id).Delivery == "posted" })
		}
		w.slack.WaitMessage(support, "An action may have happened")
		w.wantEffects(1)
		w.wantMessages(support, 4)
	})
}

// childSettings makes the test binary a server, so that a test can kill it.
const childSettings = "COUNTERSIGN_TEST_CHILD"

func serveAsChild(path string) {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	loaded, err := settings.Load(path)
	check(err)
	s, err := server.New(context.Background(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.Default()})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr())
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute) // in case its parent is killed first
	check(s.Serve(ctx, listener))
	cancel()
	os.Exit(0)
}

func (w *world) startChild() (kill func()) {
	child := exec.CommandContext(w.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childSettings+"="+w.writeFiles()), &w.log
	out, err := child.StdoutPipe()
	w.must(err)
	w.must(child.Start())
	address, err := bufio.NewReader(out).ReadString('\n')
	w.must(err)
	w.use(&replica{url: "http://" + strings.TrimSpace(address)})
	return func() {
		w.must(child.Process.Kill())
		_ = child.Wait()
	}
}

func TestAnSQLiteFileServesOneServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t))
	w.start()
	loaded, err := settings.Load(w.writeFiles())
	w.must(err)
	_, err = server.New(t.Context(), server.Config{Settings: loaded, Clock: w.clock, Log: slog.Default()})
	w.wantText("the second start's error", fmt.Sprint(err), "another server is using")
}
