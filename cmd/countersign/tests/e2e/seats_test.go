package e2e

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestTheRecordNamesTheSeatsThatWereFinallyFilled(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(60000))
		w.decide(ann, card, "Approve and refund", "checked", "")
		w.decide(fay, w.card(finance, p.ID), "Approve and refund", "checked", "")
		done := w.ends(p.ID, client.Executed)

		if first, second := done.Decisions[0].Role, done.Decisions[1].Role; first != "support" || second != "finance" {
			w.Errorf("Ann approved for %s, and Fay for %s", first, second)
		}
		w.command(cat, "show "+p.ID, "approved for support", "approved for finance")
		w.wantAudit(p.ID, "proposed", "approved", "reseated", "approved", "reserved", "answered")
		if moved := w.audited(store.EventReseated)[0]; moved.By != "ann" || moved.Role != "support" || moved.Codes[0] != "finance" {
			w.Errorf("the entry is %+v", moved)
		}
		export := w.trailExport(audit.Selection{ID: policy.ID(p.ID)}, audit.JSONL)
		w.trailWant("the export", w.trailVerifyFile(export), true)
		forged := strings.Replace(export, `"role":"support","digest"`, `"role":"finance","digest"`, 1)
		w.trailWant("the first seat", w.trailVerifyFile(forged), false, "differently from how it was recorded: the list of seats (seats) does not match")
	}, withPolicy("members: [fay]", "members: [ann, fay]"))
}

func TestNobodyIsMovedFromASeatWhileAnotherIsFree(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(60000))
		w.decide(ann, card, "Approve and refund", "checked", "")
		w.decide(bob, card, "Approve and refund", "checked", "")
		done := w.ends(p.ID, client.Executed)
		if first, second := done.Decisions[0].Role, done.Decisions[1].Role; first != "finance" || second != "support" {
			w.Errorf("Ann approved for %s, and Bob for %s", first, second)
		}
		w.wantAudited(store.EventReseated, 0)
	}, withPolicy("members: [fay]", "members: [ann, bob, fay]"))
}
