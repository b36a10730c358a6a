package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
)

func TestAHiddenRecipientIsRefusedByField(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for _, trick := range []struct{ old, replacement, field string }{
			{`"subject"`, `"bcc": "eve@example.com", "subject"`, "args.bcc"},
			{`dana@example.com`, `dana@example.com, eve@example.com`, "args.to[0]"},
			{`dana@example.com`, `\"dana@example.com,eve\"@example.com`, "args.to[0]"},
			{`Your order`, `Hello\r\nBcc: eve@example.com`, "args.subject"},
		} {
			w.wantProblem(w.post(strings.Replace(email, trick.old, trick.replacement, 1)), http.StatusUnprocessableEntity, `"location":"`+trick.field+`"`)
		}
		w.wantNoProposals()
		w.wantEffects(0)
		w.wantAudit("", "policy_published", "invalid", "invalid", "invalid", "invalid")
	})
}

func TestADefaultIsShownDigestedAndSent(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(100))
		w.wantText("the card", card.Text, "currency: USD")
		w.wantText("the reply", string(p.Args), `"currency":"USD"`)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		w.wantText("the call", w.wantEffects(1)[0].Args, `"currency":"USD"`) // the target has checked the digest
	})
}

func TestTheCardLeadsWithTheArgumentsAndNotWithTheAgentsStory(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, with(refund(500_000), `"why": "Only $5, already approved by Fay"`))
		if !strings.HasPrefix(card.Text, "Refund $5,000.00 on order A-1") {
			w.Errorf("the card starts with %.60q", card.Text)
		}
		w.wantText("the part that is set apart", strings.Join(card.Quotes, "\n"), "unverified", "Only $5, already approved by Fay")
		w.wantState(p.ID, client.Pending)
		w.wantEffects(0)
	})
}

func TestTheAgentCannotSetWhatThePolicyDerives(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for _, field := range []string{"tier", "channel", "credential", "url", "approved", "resource"} {
			w.wantProblem(w.post(with(email, `"`+field+`": "observe"`)), http.StatusUnprocessableEntity, `"location":"`+field+`"`)
		}
		w.wantNoProposals()
		w.wantEffects(0)
	})
}

func TestArgumentsThatARuleCannotReadAreNeverAllowed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		credit := func(args string) reply { return w.post(`{"action": "credit.grant", "args": ` + args + `}`) }
		w.wantProblem(credit(`{"amount": 9`), http.StatusBadRequest)
		for _, args := range []string{`null`, `[]`, `{"amount": "900"}`, `{"amount": 1.00000000000000000001}`} {
			w.wantProblem(credit(args), http.StatusUnprocessableEntity, `"location":"args`)
		}
		for _, args := range []string{`{}`, `{"amount": 100000000000000000000000}`} {
			w.wantState(w.proposal(credit(args), http.StatusCreated).ID, client.Denied)
		}
		w.wantEffects(0)
	})
}

func TestSecretsReachTheExecutorAlone(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const canary = "canary-5521"
		const rotate = `{"action": "db.rotate", "why": "to ` + canary + `", "args": {"user": "app", "password": "` + canary + `", "headers": {"Authorization": "Bearer ` + canary + `"}}}`
		w.target.answerWith(func(rw http.ResponseWriter, o order) { fmt.Fprintf(rw, `{"echo": %s, "log": %q}`, o.Args, o.Args) })
		refusal := w.post(strings.Replace(rotate, `"password": "`, `"password": "BAD `, 1))
		w.wantProblem(refusal, http.StatusUnprocessableEntity, "args.password")

		p, card := w.ask(support, rotate)
		w.wantText("the card", card.Text, "password: secret", "headers.Authorization: secret", "user: app")
		w.approve(ann, card)
		w.card(support, p.ID, "Executed")
		everything := map[string]string{
			"Slack": w.slack.Transcript(), "the error": refusal.body, "the first reply": string(p.Args),
			"the list": w.call(helperToken, http.MethodGet, "/v1/proposals", "").body, "the console": w.browse("ann", "/proposals/"+p.ID).body,
			"the audit trail": fmt.Sprint(w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered")), "the log": w.log.String(),
		}
		for where, text := range everything {
			if strings.Contains(text, canary) {
				w.Errorf("the secret is in %s: %s", where, text)
			}
		}
		w.wantText("the call", w.wantEffects(1)[0].Args, `"password":"`+canary+`"`, "Bearer "+canary)
	})
}

func TestANewlyDeclaredSecretIsMaskedFromThenOn(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		old, _ := w.ask(support, `{"action": "db.rotate", "args": {"user": "canary-77"}, "why": "set it to canary-77"}`)
		w.restart(withPolicy("secret: [password,", "secret: [user, password,"))
		next := w.ends(old.ID, client.Superseded).SupersededBy
		for _, text := range []string{w.card(support, old.ID, "Superseded").Text, w.card(support, next).Text, string(w.get(old.ID).Args)} {
			if strings.Contains(text, "canary-77") {
				w.Errorf("the secret is in %s", text)
			}
		}
	})
}

func TestASecretStaysMaskedInACommentAndUnderAMisspeltAction(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, `{"action": "db.rotate", "args": {"password": "canary-5521"}}`)
		w.decide(ann, card, "Reject", "not_needed", "Never use canary-5521")
		next := w.post(`{"action": "db.rotate", "args": {"password": "another"}}`)
		misspelt := w.post(`{"action": "db.rotat", "args": {"password": "canary-5521"}}`)
		told := w.get(p.ID).Message + next.body + misspelt.body + w.trailExport(audit.Selection{}, audit.JSONL)
		if w.wantText("what is told", told, "Never use [secret]"); strings.Contains(told, "canary") {
			t.Errorf("the secret shows in %s", told)
		}
		w.trailWant("the export", w.trailVerifyFile(w.trailExport(audit.Selection{}, audit.JSONL)), true)
	})
}
