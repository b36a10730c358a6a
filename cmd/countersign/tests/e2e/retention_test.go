package e2e

import (
	"bytes"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
)

var keepingADay = withSettings("agents:", "retention: 1d\nagents:")

func (w *world) erased(ids ...string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		p, err := w.records().Proposal(w.Context(), policy.ID(id))
		w.must(err)
		return !p.Erased()
	})
}

// sweepsUntil lets the clock run a sweep at a time.
func (w *world) sweepsUntil(what string, holds func() bool) {
	w.Helper()
	w.eventually(what, func() bool {
		w.clock.Advance(10 * time.Second)
		return holds()
	})
}

// stored returns every byte of an SQLite database's files, or every row of a PostgreSQL schema.
func (w *world) stored() (all []byte) {
	if !w.db.IsPostgres() {
		files, err := filepath.Glob(string(w.db) + "*")
		w.must(err)
		for _, name := range files {
			data, err := os.ReadFile(name)
			w.must(err)
			all = append(all, data...)
		}
		return all
	}
	db, err := sql.Open("pgx", string(w.db))
	w.must(err)
	defer db.Close()
	w.must(db.QueryRow(`SELECT schema_to_xml(current_schema(), false, false, '')::text`).Scan(&all))
	return all
}

func TestRetentionErasesContentEverywhereAndLeavesTheChainWhole(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const canary = "canary5521"
		w.target.answerWith(func(out http.ResponseWriter, _ order) { fmt.Fprintf(out, `{"echo": %q}`, canary) })
		request := fmt.Sprintf(`{"action": "email.send", "on_behalf_of": "fay", "why": %[1]q, "session": %[1]q, "doubts": [%[1]q],
			"args": {"to": ["%[1]s@example.com"], "subject": %[1]q, "body": "%[2]s"}}`, canary, bytes.Repeat([]byte(canary), 200))
		first, card := w.ask(support, request, "Idempotency-Key", "k")
		w.must(w.slack.Press(ann, card, "Edit").Err)
		w.must(w.slack.Submit(w.slack.WaitModal(ann), map[string]string{"arg_0": canary + " edited"}).Err)
		edited := w.wantState(first.ID, client.Superseded).SupersededBy
		w.approve(bob, w.card(support, edited))
		w.ends(edited, client.Executed)
		rejected, card := w.ask(support, request, "Idempotency-Key", "other")
		w.decide(ann, card, "Reject", "not_needed", canary)
		denied := w.propose(request, "Idempotency-Key", "third")
		nameless := w.propose(`{"action": "write to ` + canary + `", "args": {}}`)
		if !bytes.Contains(w.stored(), []byte(canary)) || denied.State != client.Denied {
			w.Fatalf("the test does not see what is stored, or the repeat is %s", denied.State)
		}

		w.clock.Advance(23 * time.Hour)
		young := w.propose(deploy)
		w.clock.Advance(time.Hour + time.Minute)
		w.sweepsUntil("they are erased", func() bool { return w.erased(first.ID, edited, rejected.ID, denied.ID, nameless.ID) })

		again := w.proposal(w.post(request, "Idempotency-Key", "k"), http.StatusOK)
		if again.ID != edited || string(again.Args) != "null" || again.Result != nil || again.Decisions[0].By != "bob" || w.erased(young.ID) {
			w.Errorf("a repeat got %+v", again)
		}
		w.wantText("the message", again.Message, "Approved by Bob", "erased")
		w.command(cat, "show "+rejected.ID, "Rejected by Ann", "erased")
		w.sweepsUntil("the content is gone", func() bool { return !bytes.Contains(w.stored(), []byte(canary)) })
		w.wantEffects(1)
		w.wantText("the export", w.trailExport(audit.Selection{ID: policy.ID(edited)}, audit.JSONL), `"was_for":"fay"`)
		w.wantAudit(edited, "proposed", "approved", "reserved", "answered", "erased")
	}, keepingADay)
}

func TestRetentionErasesFactsAndEndsTheUndo(t *testing.T) {
	onTheRegister(t, func(w *world) {
		p, card := w.undoable()
		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("it is erased", func() bool { return w.erased(p.ID) })
		w.pressesAndIsTold(bob, card, "Undo", "no longer")
		w.sweepsUntil("the facts are gone", func() bool { return !bytes.Contains(w.stored(), []byte("Elm Street")) })
		w.wantWrites("Oak Lane")
	}, keepingADay, onSlack)
}

func TestRetentionWaitsForWhatAPersonMustStillSettle(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(hangUp)
		unknown, card := w.ask(support, email)
		w.approve(ann, card)
		w.ends(unknown.ID, client.Indeterminate)
		later := w.propose(`{"action": "keys.export", "args": {}}`)
		w.clock.Advance(48 * time.Hour)
		if w.sweepsUntil("the later one is erased", func() bool { return w.erased(later.ID) }); w.erased(unknown.ID) {
			w.Fatal("an unsettled outcome was erased")
		}
		w.command(bob, "settle "+unknown.ID+" executed", "on record")
		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("it is erased once settled", func() bool { return w.erased(unknown.ID) })
	}, keepingADay)
}
