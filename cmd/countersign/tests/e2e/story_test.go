package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/client"
)

func TestAnApprovedEmailIsSentOnce(t *testing.T) {
	t.Parallel()
	story := func(w *world) {
		p, card := w.ask(support, with(email, `"why": "The customer asked."`))
		outcome := w.wait(p.ID)
		w.wantText("the card", card.Text, "Send an e-mail to dana@example.com", "communicate", "cannot be undone",
			"Your order", "It has shipped.\nRegards", "One person from support", "Credential: target", p.Digest[7:19])
		if want := []string{"Approve and send", "Reject", "Edit"}; !slices.Equal(card.Buttons, want) {
			w.Fatalf("the buttons are %q, want %q", card.Buttons, want)
		}

		w.answered(onlooker, card, "Approve and send", "Only members of support")
		w.wantState(p.ID, client.Pending)
		w.approve(ann, card)

		done := outcome()
		if done.State != client.Executed || !done.Done || string(done.Result) != `{"ok":true}` || done.Digest != p.Digest {
			w.Errorf("the agent was told %+v", done)
		}
		if d := done.Decisions; len(d) != 1 || d[0].By != "ann" || d[0].Role != "support" || done.Approvals != (client.Approvals{Have: 1, Need: 1}) {
			w.Errorf("the decisions are %+v", d)
		}
		if final := w.card(support, p.ID, "Executed", "Approved by Ann", "It has shipped."); len(final.Buttons) > 0 {
			w.Errorf("the finished card has the buttons %q", final.Buttons)
		}
		want := []order{{p.ID, `{"body":"It has shipped.\nRegards","subject":"Your order","to":["dana@example.com"]}`, []string{"ann"}}}
		if diff := cmp.Diff(want, w.wantEffects(1)); diff != "" {
			w.Error(diff)
		}
		w.wantMessages(support, 1)
		w.wantAudit(p.ID, "proposed", "refused:no_authority", "approved", "reserved", "answered:accepted")
	}
	t.Run("signed HTTP", func(t *testing.T) { onEachDatabase(t, story) })
	t.Run("Socket Mode", func(t *testing.T) { onEachDatabase(t, story, overSocket) })
}

func TestALargeRefundNeedsTwoGroupsEachWithAReason(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(500_000))
		if p.Tier != "commit" || p.Approvals.Need != 2 {
			w.Fatalf("the rule did not raise it: %+v", p)
		}
		if form := w.decide(ann, card, "Approve and refund", "no-such-code", ""); form.Errors["reason_code"] == "" {
			w.Errorf("a made-up reason code was taken: %+v", form)
		}
		w.decide(ann, card, "Approve and refund", "checked", "Matches the invoice")
		w.answered(bob, card, "Approve and refund", "still needs one person from finance")
		w.wantText("the message", w.wantState(p.ID, client.Pending).Message, "one person from finance")

		w.decide(fay, w.card(finance, p.ID, "1 of 2", "still needs one person from finance", "(open to Fay)", "Matches the invoice"), "Approve and refund", "requested", "")
		done := w.ends(p.ID, client.Executed)
		if d := done.Decisions; d[0].ReasonCode != "checked" || d[0].Comment != "Matches the invoice" || d[1].Role != "finance" {
			w.Errorf("the decisions are %+v", d)
		}
		w.card(support, p.ID, "Executed", "Approved by Ann and Fay")
		w.card(finance, p.ID, "Executed")
		if by := w.wantEffects(1)[0].ApprovedBy; !slices.Equal(by, []string{"ann", "fay"}) {
			w.Errorf("approved_by is %q", by)
		}
	})
}

func TestReadsPassAndDenialsAreOnRecord(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		read := w.call(helperToken, http.MethodPost, "/v1/proposals?wait=1m", `{"action": "orders.lookup", "args": {"order": "A-1"}}`)
		if p := w.proposal(read, http.StatusCreated); p.State != client.Executed || p.Delivery != "" {
			w.Errorf("the read came to %+v", p)
		}
		for _, denial := range []struct{ token, request, cause string }{
			{helperToken, `{"action": "keys.export", "args": {}}`, "prohibited"},
			{helperToken, `{"action": "no.such", "args": {}}`, "unknown_action"},
			{otherToken, drop, "not_on_list"},
		} {
			p := w.proposal(w.call(denial.token, http.MethodPost, "/v1/proposals", denial.request), http.StatusCreated)
			if p.State != client.Denied || !p.Done {
				w.Errorf("%s came to %+v", denial.request, p)
			}
			w.wantAudit(p.ID, "proposed:"+denial.cause)
		}
		w.wantEffects(1)
		w.wantMessages(support, 0)
	})
}

func TestADraftDoesNotApproveItsSendingOrAFollowUp(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.ends(w.approved(strings.Replace(email, "email.send", "email.draft", 1)).ID, client.Executed)
		send, card := w.ask(support, email)
		w.approve(ann, card)
		w.ends(send.ID, client.Executed)

		followUp, _ := w.ask(support, strings.Replace(email, "Your order", "Re: Your order", 1))
		w.wantState(followUp.ID, client.Pending)
		w.wantEffects(2)
	}, withPolicy("\nrules:", "\nrules:\n  - {name: drafts, actions: [email.draft], then: review}"))
}

func TestARuleRaisesAReadOfASensitiveResource(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, `{"action": "orders.lookup", "args": {"order": "VIP-1"}}`)
		w.wantText("the card", card.Text, "vip-order")
		w.answered(onlooker, card, card.Buttons[0], "Only members of support") // the rule names no reviewers
		w.wantState(p.ID, client.Pending)
		w.wantEffects(0)
	})
}

func TestAWithdrawnProposalNeverRuns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		withdraw := func(token, id string) reply {
			return w.call(token, http.MethodPost, "/v1/proposals/"+id+"/withdraw", "")
		}
		w.wantProblem(withdraw(otherToken, p.ID), http.StatusNotFound)
		for range 2 {
			if got := w.proposal(withdraw(helperToken, p.ID), http.StatusOK); got.State != client.Withdrawn {
				w.Fatalf("it is %s", got.State)
			}
		}
		w.answered(ann, card, "Approve and send", "withdrew")
		w.card(support, p.ID, "Withdrawn")

		w.target.answerWith(w.target.hang)
		running, card := w.ask(support, refund(100))
		w.approve(ann, card)
		w.eventually("the call is made", func() bool { return len(w.target.received()) == 1 })
		w.wantProblem(withdraw(helperToken, running.ID), http.StatusConflict, "executing")
		w.card(support, running.ID, "Approved by Ann, and on its way")
		w.wantEffects(1)
	})
}
