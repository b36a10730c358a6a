package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store"
)

func sampling(share string) option {
	return withPolicy("oversight: {group: security}", "oversight: {group: security, sample: "+share+"}")
}

func TestADrawnApprovalIsClosedOnlyBySomeoneElseInOversight(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		w.eventually("oversight is asked", func() bool { return len(w.slack.Messages(security)) == 1 })
		w.wantText("the notice", w.slack.Messages(security)[0].Text, "second look", "Approved by Ann", "close "+p.ID)

		w.command(sam, "pending", p.ID, "second look")
		w.command(bob, "close "+p.ID+" Fine", "Only members of oversight")
		w.command(ann, "close "+p.ID+" Fine", "You took part in this")
		w.command(sam, "close "+p.ID+" The address is right", "closed")
		w.command(kim, "close "+p.ID+" Again", "Sam has already")
		w.card(support, p.ID, "took a second look", "The address is right")
		w.wantEffects(1)
		w.wantAudit(p.ID, "proposed", "approved", "drawn", "reserved", "answered", "refused", "refused", "looked_at", "refused")
		w.trailWant("the trail", w.trailVerify(), true)
		w.db.Exec(w, `UPDATE proposals SET progress = replace(progress, '"second_look"', '"gone"')`)
		w.trailWant("without its second look", w.trailVerify(), false, "(drawn")
	}, sampling("1"), withPolicy("members: [sam, kim]", "members: [sam, kim, ann]"))
}

func TestAShareOfApprovalsIsDrawn(t *testing.T) {
	w := mcpWorld(t, sampling("0.5"))
	const approvals = 40 // that all or none are drawn has a chance of 1 in 500 billion
	for i := range approvals {
		_, card := w.ask(support, fmt.Sprintf(`{"action": "orders.refund", "args": {"order": "A-%d", "amount": 1}}`, i))
		w.approve(ann, card)
	}
	drawn := 0
	for entry, err := range w.records().Audit(w.Context()) {
		if w.must(err); entry.Event == store.EventDrawn {
			drawn++
		}
	}
	if drawn == 0 || drawn == approvals {
		t.Errorf("%d of %d were drawn", drawn, approvals)
	}
}

func TestTheLogFollowsAProposalByItsIdAndHoldsNoContent(t *testing.T) {
	w := mcpWorld(t)
	p, card := w.ask(support, email)
	w.approve(ann, card)
	w.ends(p.ID, client.Executed)
	w.stopAll()
	w.wantText("the log", w.log.String(), "msg=proposed proposal="+p.ID, "msg=approved proposal="+p.ID+" agent=helper action=email.send state=approved by=ann", "state=executed")
	if strings.Contains(w.log.String(), "dana") || strings.Contains(w.log.String(), helperToken) {
		t.Errorf("the log quotes the request:\n%s", w.log.String())
	}
}
