package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/recovery"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// opsBackUp backs the database up beside the running server, as docs/operating/data.md says.
func (w *world) opsBackUp() (file string) {
	w.Helper()
	file = filepath.Join(w.TempDir(), "backup")
	if !w.db.IsPostgres() {
		w.must(store.Backup(w.Context(), string(w.db), file))
		return file
	}
	address, schema := w.opsPostgres()
	w.opsRun("pg_dump", "--format=custom", "--schema", schema, "--file", file, "--dbname", address)
	return file
}

// opsLoseDatabase stops the servers, and goes as far back to the backup as can be done without `restore`.
func (w *world) opsLoseDatabase(file string) (copied string, options restore.Options) {
	w.Helper()
	w.stopAll()
	if !w.db.IsPostgres() {
		w.must(os.Remove(string(w.db)))
		return file, restore.Options{File: file}
	}
	address, schema := w.opsPostgres()
	w.db.Exec(w, "DROP SCHEMA "+schema+" CASCADE")
	w.opsRun("pg_restore", "--single-transaction", "--no-owner", "--dbname", address, file)
	return string(w.db), restore.Options{}
}

func (w *world) opsPostgres() (address, schema string) {
	address, schema, _ = strings.Cut(string(w.db), "&search_path=")
	return address, schema
}

func (w *world) opsRun(program string, args ...string) {
	w.Helper()
	if output, err := exec.CommandContext(w.Context(), program, args...).CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (w *world) opsRestore(options restore.Options) (recovery.Restoration, error) {
	w.Helper()
	loaded, err := settings.Load(w.writeFiles())
	w.must(err)
	options.Settings, options.Clock = loaded, w.clock
	return restore.Run(w.Context(), options)
}

// opsGoBackTo restores the backup after a while, starts a server on it and ends the pause.
func (w *world) opsGoBackTo(file string, after time.Duration, wantEnded int) {
	w.Helper()
	copied, options := w.opsLoseDatabase(file)
	if _, err := store.Open(w.Context(), copied, storetest.Rules); !errors.Is(err, store.ErrCopy) {
		w.Fatalf("opening the copy gave %v", err)
	}
	w.clock.Advance(after)
	done, err := w.opsRestore(options)
	if w.must(err); len(done.Ended) != wantEnded || !done.Paused {
		w.Fatalf("the restore did %+v, want %d ended and a pause", done, wantEnded)
	}
	w.start()
	w.wantText("the message", w.wantState(w.propose(deploy).ID, client.Denied).Message, "paused")
	w.command(sam, "resume", "Nothing is paused")
}

// opsDrain lets every job run that the backup held.
func (w *world) opsDrain() {
	w.Helper()
	until := w.clock.Now().Add(20 * time.Second)
	w.inTime("every retry has come due", func() bool { return w.clock.Now().After(until) })
}

func TestWhatRanAfterABackupDoesNotRunAgainAfterItsRestore(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]time.Duration{"at once": 0, "when all would have expired": 48 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				approvedRefund := func(amount int) client.Proposal {
					p, card := w.ask(support, refundOn(fmt.Sprint(amount), amount))
					w.approve(ann, card)
					return p
				}
				finished := w.ends(approvedRefund(1).ID, client.Executed)
				w.target.answerWith(w.target.hang)
				inFlight := approvedRefund(2)
				w.eventually("the call has left", func() bool { return len(w.target.received()) == 2 })
				w.target.setBusy(true)
				approved := approvedRefund(3)
				w.eventually("it is turned away", func() bool { return w.target.turnedAway() > 0 && w.get(approved.ID).State == client.Approved })
				pending, card := w.ask(support, email)

				file := w.opsBackUp()
				w.target.setBusy(false)
				w.target.release()
				w.approve(ann, card)
				for _, p := range []client.Proposal{inFlight, approved, pending} {
					w.ends(p.ID, client.Executed)
				}

				w.opsGoBackTo(file, after, 3)
				w.answered(bob, card, card.Buttons[0], "will not run now")
				w.opsDrain()
				w.slack.WaitMessage(security, "restored from a backup", "3 proposals were open in the backup")
				w.slack.WaitMessage(support, "An action may have happened")
				w.wantState(finished.ID, client.Executed)
				w.wantState(inFlight.ID, client.Indeterminate)
				w.wantState(approved.ID, client.Indeterminate)
				w.wantText("the message", w.wantState(pending.ID, client.Revoked).Message, "may have been approved and run since")
				w.command(ann, "settle "+approved.ID+" executed", "on record as executed")

				w.wantEffects(4)
				w.wantAudit(inFlight.ID, "proposed", "approved", "reserved", "restored")
				w.wantAudit(approved.ID, "proposed", "approved", "reserved", "answered", "restored", "restored", "settled")
			})
		})
	}
}

func TestARestorePausesUnderAPolicyWithoutOversight(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		file := w.opsBackUp()
		w.ends(w.propose(smallCredit, "Idempotency-Key", "once").ID, client.Executed)
		_, options := w.opsLoseDatabase(file)
		_, err := w.opsRestore(options)
		w.must(err)

		w.start()
		w.wantState(w.propose(smallCredit, "Idempotency-Key", "once").ID, client.Denied)
		w.opsDrain()
		w.slack.WaitMessage(support, "restored from a backup", "No proposal was open in the backup")
		w.command(ann, "resume", "Nothing is paused")
		w.wantState(w.propose(email).ID, client.Pending)
		w.wantEffects(1)
	}, withoutPausers)
}

func TestARestoreDoesNotSayThatAnUnclaimedApprovalWasUsed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.claimable()
		w.opsGoBackTo(w.opsBackUp(), 0, 1)
		w.opsDrain()

		const mayHaveRun = "may have run after the copy was made"
		w.wantText("the message", w.wantState(p.ID, client.Indeterminate).Message, "Approved by Ann, but the outcome is unknown", mayHaveRun)
		w.card(support, p.ID, mayHaveRun, "call 1 may or may not have been made", "failed over to a standby that lagged)")
		w.slack.WaitMessage(security, "An action may have happened", mayHaveRun)
		w.pageInOrder("ann", "/proposals/"+p.ID+"/timeline", "Ann approved for support", "Call 1 may or may not have been made")
		w.slack.WaitMessage(security, "One proposal was open in the backup")
		w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict, "it may have run since")
	}, byTheCaller)
}

func TestARestoreEndsAResend(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return dropped })
		p := w.approved(appendRecord)
		w.eventually("a resend is to come", func() bool { return w.get(p.ID).State == client.Indeterminate })
		w.opsGoBackTo(w.opsBackUp(), 0, 1)
		w.opsDrain()
		w.ends(p.ID, client.Indeterminate)
		w.wantWrites("note")
	})
}

func TestARestoreLeavesADatabaseInServiceAlone(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, _ := w.ask(support, email)
		if _, err := w.opsRestore(restore.Options{Snapshot: true}); !errors.Is(err, store.ErrInUse) {
			w.Fatalf("beside a server it gave %v", err)
		}
		w.stopAll()
		if _, err := w.opsRestore(restore.Options{}); err == nil || !strings.Contains(err.Error(), "--snapshot") {
			w.Fatalf("on the original it gave %v", err)
		}
		if w.db.IsPostgres() { // upkeep does not make it look like a copy
			w.db.Exec(w, "VACUUM (FULL, FREEZE) countersign_secrets")
		}
		w.start()
		w.wantState(p.ID, client.Pending)

		w.stopAll()
		_, err := w.opsRestore(restore.Options{Snapshot: true})
		w.must(err)
		w.start()
		w.wantState(p.ID, client.Revoked)
	})
}

func TestARestoreThatFailsLeavesTheCopyUnservedAndCanBeFinished(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, _ := w.ask(support, email)
		w.stopAll()
		mend := w.db.FailAudit(w, "paused")
		if _, err := w.opsRestore(restore.Options{Snapshot: true}); !errors.Is(err, store.ErrUnavailable) {
			w.Fatalf("the restore gave %v", err)
		}
		if _, err := store.Open(w.Context(), string(w.db), storetest.Rules); !errors.Is(err, store.ErrCopy) {
			w.Fatalf("opening it gave %v", err)
		}
		mend()
		_, err := w.opsRestore(restore.Options{})
		w.must(err)
		w.start()
		w.wantState(p.ID, client.Revoked)
	})
}

func TestReadyzReportsADatabaseThatCannotBeWrittenOrRead(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		says := func(text string) {
			w.Helper()
			w.eventually("/readyz says: "+text, func() bool {
				got := w.call("", http.MethodGet, "/readyz?exclude=chat", "")
				return strings.HasPrefix(got.body, text) && (got.status == http.StatusOK) == (text == "ok")
			})
		}
		fill, free := `CREATE TRIGGER no_room BEFORE UPDATE ON tallies BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`, `DROP TRIGGER no_room`
		if w.db.IsPostgres() {
			fill, free = `ALTER TABLE tallies ADD CONSTRAINT no_room CHECK (false) NOT VALID`, `ALTER TABLE tallies DROP CONSTRAINT no_room`
		}
		w.db.Exec(w, fill)
		says("database: it can be read but not written")
		w.db.Exec(w, free)
		says("ok")
		w.db.Exec(w, "ALTER TABLE head RENAME TO gone")
		says("database: it does not answer")
	})
}

func TestAChatOutageLeavesAReplicaInItsLoadBalancer(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		defer w.slack.Fail(slacktest.OpenConnection, slacktest.Hang())()
		w.slack.Silence()
		w.eventually("/readyz reports it", func() bool { return strings.HasPrefix(w.call("", http.MethodGet, "/readyz", "").body, "slack: ") })
		if got := w.call("", http.MethodGet, "/readyz?exclude=chat", ""); got.status != http.StatusOK {
			w.Errorf("without chat it answers %d %s", got.status, got.body)
		}
	}, overSocket, func(w *world) { w.maxSilence = 2 * time.Second })
}
