package e2e

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

// edits opens the form and submits those fields. It returns all that the person is told.
func (w *world) edits(who string, card shown, values map[string]string) string {
	w.Helper()
	w.presses(who, card, "Edit")
	return w.surface.submit(who, values)
}

func TestAnEditIsANewProposalJudgedAfresh(t *testing.T) {
	onEachSurface(t, func(w *world) {
		old, card := w.shows(refund(40_000))
		outcome := w.wait(old.ID)
		w.pressesAsAStranger(onlooker, card, "Edit", "Only members of support")
		w.wantText("the form's answer", w.edits(ann, card, map[string]string{"arg_0": "60,000"}), "amount must be a number in plain digits")
		w.wantText("the form's answer", w.edits(ann, card, map[string]string{"arg_0": "0"}), "amount must be at least 1")
		w.wantText("the form's answer", w.edits(ann, card, nil), "Nothing was changed, so change a value or close the form.")
		w.edits(ann, card, map[string]string{"arg_0": "60000"})

		next := w.get(w.wantState(old.ID, client.Superseded).SupersededBy)
		if next.Tier != "commit" || next.Digest == old.Digest || !next.ExpiresAt.Equal(old.ExpiresAt) {
			w.Errorf("the successor is %+v", next)
		}
		w.reads(old.ID, "Superseded", "Ann edited amount")
		w.pressesAndIsTold(bob, card, "Approve and refund", "replaces it")

		card = w.reads(next.ID, "Refund $600.00", "$400.00 → $600.00 (40000 → 60000) changed by Ann", "$600.00, sent as 60000")
		w.pressesAndIsTold(ann, card, "Approve and refund", "You edited this")
		w.decides(bob, card, "Approve and refund", "checked", "")
		w.pressesAndIsTold(cat, card, "Approve and refund", "still needs one person from finance")
		w.decide(fay, w.card(finance, next.ID), "Approve and refund", "checked", "")

		done := outcome()
		w.wantText("the agent's message", done.Message, "Ann edited amount")
		w.wantText("the call", w.wantEffects(1)[0].Args, `"amount":60000`)
		w.wantAudit(old.ID, "proposed", "refused", "edited", "superseded", "refused")
	})
}

func TestAnEditTakesEarlierApprovalsAwayAndKeepsWhatItDidNotTouch(t *testing.T) {
	onEachSurface(t, func(w *world) {
		old, card := w.shows(strings.Replace(email, `Regards"`, `Regards\n"`, 1))
		w.decides(bob, card, "Approve and send", "checked", "")
		w.wantText("the form's answer", w.edits(ann, card, map[string]string{"arg_2": "dana@example.com\nnot an address"}), "to[1] must be one valid email")
		w.edits(ann, card, map[string]string{"arg_0": "Your parcel", "arg_1": "It has shipped.\nRegards", "arg_2": "dana@example.com\n eve@example.com\n"})

		next := w.wantState(w.wantState(old.ID, client.Superseded).SupersededBy, client.Pending)
		if want := `{"body":"It has shipped.\nRegards\n","subject":"Your parcel","to":["dana@example.com","eve@example.com"]}`; string(next.Args) != want || next.Approvals.Have != 0 {
			w.Errorf("the successor has %s and %+v", next.Args, next.Approvals)
		}
		w.reads(next.ID, "Your order → Your parcel", "2 items: dana@example.com, eve@example.com")

		w.edits(ann, w.reads(next.ID), map[string]string{"arg_1": "It has left.\nRegards\n"})
		w.reads(w.wantState(next.ID, client.Superseded).SupersededBy, "Your order → Your parcel", "- It has shipped.\n+ It has left.\n· Regards")
		w.wantEffects(0)
	}, withPolicy("tier: communicate", "tier: commit"))
}

func TestAFormNeverCutsAValueShort(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		long := strings.Repeat("word ", 1000) + "end"
		p, card := w.shows(strings.Replace(email, `It has shipped.\nRegards`, long, 1))
		w.presses(ann, card, "Edit")
		form := w.slack.WaitModal(ann)
		if w.wantText("the form", form.Text, "left unchanged: body"); len(form.Fields) != 2 {
			w.Errorf("the form has the fields %+v", form.Fields)
		}
		w.wantText("the form's answer", w.edits(ann, card, map[string]string{"arg_0": strings.Repeat("x", 3000)}), "may have been cut short")
		w.edits(ann, card, map[string]string{"arg_0": "Short"})
		w.wantText("the successor", string(w.get(w.get(p.ID).SupersededBy).Args), long, "Short")
	}, onSlack)
}

func TestAnEditThatWouldBeDeniedLeavesTheProposalAlone(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(email)
		w.wantText("the form's answer", w.edits(ann, card, map[string]string{"arg_0": "Hello"}), "This edit would be denied. It needs", "not enough people")
		w.wantState(p.ID, client.Pending)

		w.restart(withPolicy("editable: [subject", "self_review: [editor]\n    editable: [subject"))
		p = w.get(w.ends(p.ID, client.Superseded).SupersededBy)
		w.edits(ann, w.reads(p.ID), map[string]string{"arg_0": "Hello"})
		next := w.get(p.ID).SupersededBy
		w.presses(ann, w.reads(next), "Approve and send")
		w.ends(next, client.Executed)
	}, withPolicy("members: [ann, bob, cat]", "members: [ann]"), onSlack)
}

func TestACommanderWhoEditedCannotOverride(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(refund(100))
		w.edits(commander, card, map[string]string{"arg_0": "200"})
		w.types(commander, "override "+w.get(p.ID).SupersededBy+" INC-7 outage", "requested or edited this proposal")
	}, withPolicy("members: [ann, bob, cat]", "members: [ann, max]"), withPolicy("db.drop]\n  resources: [", "orders.refund]\n  resources: [order/*, "), onSlack)
}

func TestACardTellsTheTruthAboutEditsAndEarlierTries(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		inEuros := strings.Replace(refund(100), `"amount"`, `"currency": "EUR", "amount"`, 1)
		first, card := w.shows(inEuros)
		w.decides(ann, card, "Reject", "not_needed", "")
		w.types(ann, "clear orders.refund order/A-1", "is over")
		second, card := w.shows(inEuros)
		w.wantText("the card", card.text, "The same request, "+first.ID+". Its state was rejected")

		w.edits(ann, card, map[string]string{"arg_1": ""})
		edited := w.reads(w.get(second.ID).SupersededBy, "EUR → USD")
		w.decides(bob, edited, "Reject", "not_needed", "")
		if _, third := w.shows(inEuros); edited.has("Tried before") || third.has("Tried before") {
			w.Error("another request is called the same")
		}
	}, onSlack)
}
