package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// upgradeStories start from what a released program left. A migration adds a story for what it changes.
var upgradeStories = map[string]func(*upgrade){
	"secrets":            (*upgrade).secretsAreEncryptedAndStillSent,
	"repeats":            (*upgrade).repeatsJoin,
	"absences":           (*upgrade).nobodyIsAway,
	"budgets":            (*upgrade).budgetsStayInUse,
	"altered proposal":   (*upgrade).anAlteredProposalReleasesItsCharge,
	"history":            (*upgrade).historyStillCounts,
	"waiting calls":      (*upgrade).waitingCallsRunOnceAndInOrder,
	"lock":               (*upgrade).theLockIsKept,
	"work for people":    (*upgrade).peopleCanFinishTheirWork,
	"audit":              (*upgrade).theTrailVerifies,
	"restore of backup":  (*upgrade).aBackupRestores,
	"own table":          (*upgrade).theReleasedProgramIsToldToGo,
	"shared table":       (*upgrade).anotherProgramsVersionsAreLeftAlone,
	"dispatches":         (*upgrade).storedDispatchesAreMarked,
	"search columns":     (*upgrade).searchColumnsAreFilled,
	"flags and cursors":  (*upgrade).flagsAndCursorsLeaveTheTallies,
	"batches and grants": (*upgrade).nothingIsSharedOrGranted,
	"inbox":              (*upgrade).unknownOutcomesAreInTheInbox,
	"passkeys":           (*upgrade).nobodyHasAPasskey,
	"sessions":           (*upgrade).noProposalHasASession,
}

func TestAnUpgradeCarriesEverythingOver(t *testing.T) {
	t.Parallel()
	for name, story := range upgradeStories {
		t.Run(name, func(t *testing.T) { onEachRelease(t, story) })
	}
	t.Run("no key", func(t *testing.T) { onEachFixture(t, "postgres-no-secrets", (*upgrade).noKeyIsNeeded) })
}

var releasedPasswords = []string{"waiting-password", "finished-password"}

func (u *upgrade) secretsAreEncryptedAndStillSent() {
	u.wantText("the released database", string(u.stored()), releasedPasswords...)
	id := u.id("half approved")
	oldCard := u.card(finance, id)
	if u.db.IsPostgres() {
		u.start()
	} else {
		u.restart(withoutDataKey)
		_, err := os.Stat(store.KeyFile(string(u.db)))
		u.must(err)
	}
	u.wantNotStored(releasedPasswords...)

	u.restart()
	u.wantJoined(rotation("waiting-password"), id)
	u.approve(fay, oldCard)
	u.ends(id, client.Executed)
	u.card(finance, id, "Executed")
	calls := u.callsFor(id)
	if len(calls) != 1 || !slices.Equal(calls[0].ApprovedBy, []string{"ann", "fay"}) {
		u.Fatalf("the executor got %+v", calls)
	}
	u.wantText("the call", calls[0].Args, "waiting-password")
	u.stopAll()
	u.wantNotStored(releasedPasswords...)
	if !u.erased(u.id("erased secret")) {
		u.Error("an erased proposal no longer counts as erased")
	}
}

func (u *upgrade) nobodyIsAway() {
	if absences, err := u.records().Absences(u.Context(), time.Time{}); err != nil || len(absences) > 0 {
		u.Errorf("the absences are %+v: %v", absences, err)
	}
}

func (u *upgrade) repeatsJoin() {
	u.start()
	u.wantJoined(refundOn("Spent-1", 600), u.id("spent"), "Idempotency-Key", "ticket-1")
	u.wantJoined(refundOn("Erased-1", 600), u.id("erased"), "Idempotency-Key", "ticket-0")
	u.wantProblem(u.post(refundOn("Spent-1", 599), "Idempotency-Key", "ticket-1"), http.StatusUnprocessableEntity)
	u.wantJoined(refundOn("Held-1", 900), u.id("held"))
	u.wantJoined(refundOn("Edited-1", 900), u.id("edited"))
	u.wantJoined(refundOn("Edited-1", 800), u.id("edited"))
}

func (u *upgrade) budgetsStayInUse() {
	oldCard := u.card(support, u.id("held"))
	u.start()
	for _, order := range []string{"Spent-1", "spent-1", "SPENT-1", "Erased-1"} {
		u.wantDenied(refundOn(order, 401), "per-order")
	}
	u.ends(u.propose(refundOn("SPENT-1", 400)).ID, client.Executed)
	u.ends(u.propose(refundOn("Erased-1", 400)).ID, client.Executed)

	for _, order := range []string{"Held-1", "held-1", "HELD-1"} {
		u.wantDenied(refundOn(order, 101), "per-order")
	}
	u.decide(ann, oldCard, "Reject", "not_needed", "")
	u.wantState(u.id("held"), client.Rejected)
	u.wantWholeBudget("Held-1")
}

func (u *upgrade) anAlteredProposalReleasesItsCharge() {
	id := u.id("held")
	u.db.Exec(u, "UPDATE proposals SET intent = replace(intent, '900', '901') WHERE id = '"+id+"'")
	u.start()
	u.clock.Advance(24 * time.Hour)
	u.sweepsUntil("it has ended", func() bool { return u.get(id).Done })
	u.wantWholeBudget("Held-1")
}

func (u *upgrade) historyStillCounts() {
	u.start()
	for _, order := range []string{"Rejected-1", "rejected-1"} {
		u.wantDenied(refundOn(order, 700), u.id("rejected"))
	}
	u.wantState(u.propose(refundOn("REJECTED-1", 100)).ID, client.Pending)
	u.wantDenied(refundOn("twice-1", 800), u.id("rejected last"))

	for _, order := range []string{"Unknown-1", "UNKNOWN-1"} {
		p, _ := u.ask(support, refundOn(order, 101))
		u.card(support, p.ID, u.id("unknown"), "may already have happened")
	}

	const draft = `{"action": "email.draft", "args": {"to": [%q], "subject": "Again", "body": "Hello"}}`
	u.ends(u.propose(fmt.Sprintf(draft, "Dana@example.com")).ID, client.Executed)
	u.wantState(u.propose(fmt.Sprintf(draft, "eve@example.com")).ID, client.Pending)

	const credit = `{"action": "credit.grant", "session": %q, "args": {"amount": %d}}`
	u.ends(u.propose(fmt.Sprintf(credit, "chat-7", 2)).ID, client.Executed)
	u.wantState(u.propose(fmt.Sprintf(credit, "chat-8", 3)).ID, client.Pending)
}

func (u *upgrade) waitingCallsRunOnceAndInOrder() {
	u.start()
	u.ends(u.id("refused first"), client.Executed)
	u.ends(u.id("refused second"), client.Executed)
	again := u.ends(u.id("overtaken"), client.Superseded).SupersededBy
	u.card(support, again, u.id("overtaker"), "would now run after it")

	u.wantState(u.id("paused first"), client.Approved)
	u.command(commander, "resume email.send", "Nothing is paused")
	u.ends(u.id("paused first"), client.Executed)
	u.ends(u.id("paused second"), client.Executed)
	u.wantOrder(u.id("refused first"), u.id("refused second"), u.id("paused first"), u.id("paused second"))
}

func (u *upgrade) theLockIsKept() {
	u.start()
	u.inTime("the target has been read a few times", func() bool { return u.register.now().reads > 3 })
	u.wantState(u.id("awaits the turn"), client.Approved)

	u.register.change(func(s *registerState) { s.record.set("Oak Lane") })
	u.ends(u.id("has the turn"), client.Verified)
	next := u.successor(u.id("awaits the turn"))
	u.approve(ann, u.card(support, next))
	u.ends(next, client.Verified)
	u.wantWrites("Ash Court")
}

func (u *upgrade) peopleCanFinishTheirWork() {
	oldCard := u.card(support, u.id("edited"))
	u.start()
	u.approve(bob, oldCard)
	u.ends(u.id("edited"), client.Executed)

	u.approve(ann, u.card(support, u.id("unposted")))
	u.ends(u.id("unposted"), client.Executed)

	u.card(support, u.id("overridden"), "After-action review: open")
	u.command(sam, "close "+u.id("overridden")+" fine")
	u.card(support, u.id("overridden"), "closed")

	u.command(ann, "settle "+u.id("unknown")+" failed", "on record as failed")
	u.ends(u.propose(refundOn("Unknown-1", 101)).ID, client.Executed)
	u.wantNoNegativeCounter()
}

func (u *upgrade) theTrailVerifies() {
	u.trailWant("the released export", u.trailVerifyFile(u.file("export.jsonl"), u.Checkpoint), true)
	u.trailWant("before the migration", u.trailVerify(u.Checkpoint), true)
	u.records()
	u.trailWant("after the migration", u.trailVerify(u.Checkpoint), true)

	u.start()
	u.approve(ann, u.card(support, u.id("held")))
	u.ends(u.id("held"), client.Executed)
	u.stopAll()
	u.trailWant("after new entries", u.trailVerify(u.Checkpoint), true)
	u.trailWant("a new export", u.trailVerifyFile(u.trailExport(audit.Selection{}, audit.JSONL), u.Checkpoint), true)
}

func (u *upgrade) aBackupRestores() {
	var options restore.Options
	if u.db.IsPostgres() {
		_, schema := u.opsPostgres()
		u.db.Exec(u, "DROP SCHEMA "+schema+" CASCADE; CREATE SCHEMA "+schema)
		u.db.Exec(u, u.file("database.sql"))
		u.wantText("the error", u.startFails(), "countersign restore")
	} else {
		backup := storetest.SQLite(u)
		backup.Exec(u, u.file("database.sql")+u.file("added-by-backup.sql"))
		_, options = u.opsLoseDatabase(string(backup))
	}
	_, err := u.opsRestore(options)
	u.must(err)

	u.start()
	u.command(sam, "resume", "Still paused: email.send")
	u.opsDrain()
	u.wantState(u.id("half approved"), client.Revoked)
	u.wantState(u.id("refused first"), client.Indeterminate)
	u.wantJoined(refundOn("Spent-1", 600), u.id("spent"), "Idempotency-Key", "ticket-1")
	u.wantWholeBudget("Held-1")
	u.wantNotStored(releasedPasswords...)
	u.wantEffects(0)
	u.trailWant("the restored trail", u.trailVerify(u.Checkpoint), true)
}

func (u *upgrade) searchColumnsAreFilled() {
	// The fixture has no action that its agent runs, so one approved proposal is made into that.
	claimable, spent := policy.ID(u.id("paused first")), policy.ID(u.id("spent"))
	u.db.Exec(u, `UPDATE proposals SET terms = replace(terms, '"plan":{', '"plan":{"caller":true,')
		WHERE id = '`+string(claimable)+`'`)
	charged := u.db.Count(u, `SELECT count(*) FROM proposals WHERE terms LIKE '%"charges":%'`)
	entries := u.db.Count(u, `SELECT count(*) FROM audit_entries WHERE entry LIKE '%"proposal":"`+string(spent)+`"%'`)
	records := u.records()

	ready, err := records.DoneOrClaimable(u.Context(), []policy.ID{claimable, policy.ID(u.id("paused second"))})
	u.must(err)
	if !slices.Equal(ready, []policy.ID{claimable}) {
		u.Errorf("%v are claimable, want only %s", ready, claimable)
	}

	found, err := records.Search(u.Context(), store.Search{Charged: true, Limit: 100})
	u.must(err)
	if len(found.Proposals) != charged || charged == 0 {
		u.Errorf("the search found %d of %d charged proposals", len(found.Proposals), charged)
	}

	p, err := records.Proposal(u.Context(), spent)
	u.must(err)
	trail, err := records.TrailOf(u.Context(), p)
	u.must(err)
	if len(trail.Entries) != entries || entries == 0 {
		u.Errorf("the trail has %d of the proposal's %d entries", len(trail.Entries), entries)
	}
}

// The story "history" covers the sessions' cursors, whose keys are hashed.
func (u *upgrade) flagsAndCursorsLeaveTheTallies() {
	u.db.Exec(u, `INSERT INTO tallies VALUES
		('flooding helper support', 1), ('flooding helper finance', 0), ('failing slack:C1', 1), ('policy-refused 1 ab', 1)`)
	released := func(id string) int64 {
		return int64(u.db.Count(u, "SELECT count FROM tallies WHERE id = '"+id+"'"))
	}
	checkpoint, retained, digested := released("checkpoint"), released("retained"), released("digested")
	records := u.records()

	u.must(records.Write(u.Context(), store.Needs{}, func(view *store.View) (store.Change, error) {
		for flag, want := range map[store.Flag]bool{
			"flooding helper support": true, "flooding helper finance": false,
			"failing slack:C1": true, "policy-refused 1 ab": true,
		} {
			if set, err := view.IsSet(flag); err != nil || set != want {
				u.Errorf("the flag %q is %t (%v), want %t", flag, set, err, want)
			}
		}
		for cursor, want := range map[store.SeqCursor]int64{"checkpoint": checkpoint, "retained": retained} {
			if seq, err := view.Seq(cursor); err != nil || seq != want {
				u.Errorf("the cursor %q is at %d (%v), want %d", cursor, seq, err, want)
			}
		}
		if at, err := view.Time("digested"); err != nil || at.UnixMilli() != digested {
			u.Errorf("the digest's week began at %s (%v), want %s", at, err, time.UnixMilli(digested))
		}
		return store.Change{}, nil
	}))
	others := u.db.Count(u, `SELECT count(*) FROM tallies WHERE id <> 'probes' AND id NOT LIKE 'waiting %'
		AND id NOT LIKE '#% used %' AND id NOT LIKE '#% held' AND id NOT LIKE '#% ran'`)
	if others > 0 {
		u.Errorf("%d tallies are not counters", others)
	}
}

func (u *upgrade) noKeyIsNeeded() {
	u.restart(withoutDataKey, withoutSecrets, withSettings("retention: 1d\n", ""))
	u.wantJoined(refundOn("Held-1", 900), u.id("held"), "Idempotency-Key", "ticket-1")
	u.wantDenied(refundOn("HELD-1", 101), "per-order")
	u.approve(ann, u.card(support, u.id("held")))
	u.ends(u.id("held"), client.Executed)
	u.wantOrder(u.id("held"))
}

func (u *upgrade) callsFor(id string) []order {
	return slices.DeleteFunc(u.target.received(), func(o order) bool { return o.ID != id })
}

func (u *upgrade) wantDenied(request, why string) {
	u.Helper()
	u.wantText("the message", u.wantState(u.propose(request).ID, client.Denied).Message, why)
}

// wantWholeBudget checks that the order may draw all of its limit, and no more.
func (u *upgrade) wantWholeBudget(order string) {
	u.Helper()
	u.wantDenied(refundOn(order, 1001), "per-order")
	u.wantState(u.propose(refundOn(order, 1000)).ID, client.Pending)
	u.wantDenied(refundOn(strings.ToUpper(order), 1), "per-order")
	u.wantNoNegativeCounter()
}

func (u *upgrade) wantNoNegativeCounter() {
	u.Helper()
	if n := u.db.Count(u, "SELECT count(*) FROM tallies WHERE count < 0"); n > 0 {
		u.Errorf("%d counters are negative", n)
	}
}
