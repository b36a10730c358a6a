package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// wantCounted checks one figure of the report on all that has happened.
func (w *world) wantCounted(counter measure.Counter, want int) {
	w.Helper()
	got := 0
	for _, row := range (month{w, w.clock.Now()}).read(-1, 1, measure.ByTier).Rows {
		got += row.Counts[counter]
	}
	if got != want {
		w.Errorf("the report counts %d %s, want %d", got, counter, want)
	}
}

func TestAnAlteredRecordNeverRuns(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"an argument":     `intent = replace(intent, '"amount":100', '"amount":900')`,
		"the resource":    `intent = replace(intent, 'order/A-1', 'order/B-2')`,
		"a fact":          `intent = replace(intent, '"facts":{}', '"facts":{"consent":true}')`,
		"its index":       `resource = 'order/B-2'`,
		"its plan":        `terms = replace(terms, '"plan":{', '"plan":{"idempotent":true,')`,
		"the whole":       `intent = 'garbage'`,
		"what Ann signed": `progress = replace(progress, 'sha256:', 'sha256:0')`,
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				p := w.approveWhileBusy(support, refund(100), ann)
				w.card(support, p.ID, "tried again")
				w.stopAll()
				w.db.Exec(w, "UPDATE proposals SET "+change)
				w.target.setBusy(false)
				w.start()

				w.ends(p.ID, client.Revoked)
				w.slack.WaitMessage(security, "A stored proposal was altered", p.ID)
				w.card(support, p.ID, "Revoked")
				w.wantEffects(0)
				if codes := w.wantAudited(store.EventRevoked, 1)[0].Codes; !slices.Equal(codes, []string{measure.DigestMismatch}) {
					w.Errorf("it is on record as revoked for %q", codes)
				}
				w.wantCounted(measure.Mismatches, 1)
			})
		})
	}
}

func TestAnApprovalThatIsRemovedWhileItsCallIsQueuedRunsNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(w.target.hang)
		w.propose(`{"action": "orders.lookup", "args": {"order": "A-1"}}`)
		w.eventually("the executor is taken", func() bool { return len(w.target.received()) == 1 })
		p, card := w.ask(support, refund(100))
		w.approve(ann, card)
		w.card(support, p.ID, "on its way")
		w.eventually("its card's update is on record", func() bool {
			stored, err := w.records().Proposal(w.Context(), policy.ID(p.ID))
			return err == nil && !stored.Cards[0].Queued
		})
		w.db.Exec(w, `UPDATE proposals SET progress = replace(progress, '"decisions"', '"gone"')`)
		w.target.release()
		w.ends(p.ID, client.Revoked)
		w.wantEffects(1)
	}, withSettings("concurrency: 8", "concurrency: 1"))
}

func TestAnApprovalDoesNotCoverAnIntentThatWasReplacedAlongWithItsDigest(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.approveWhileBusy(support, refund(100), ann)
		w.stopAll()
		stored, err := w.records().Proposal(w.Context(), policy.ID(p.ID))
		w.must(err)
		forged := strings.Replace(string(stored.Intent), `"amount":100`, `"amount":900`, 1)
		w.db.Exec(w, "UPDATE proposals SET intent = '"+forged+"', terms = replace(terms, '"+p.Digest+"', '"+string(policy.DigestOf([]byte(forged)))+"')")
		w.target.setBusy(false)
		w.start()

		w.ends(p.ID, client.Revoked)
		w.wantEffects(0)
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered:not_sent", "revoked:digest_mismatch")
	})
}

func TestARecordAlteredUnderAWaitingCardCannotBeApproved(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(100))
		w.db.Exec(w, `UPDATE proposals SET intent = replace(intent, '"amount":100', '"amount":900')`)
		w.answered(ann, card, "Approve and refund", "no longer matched")
		w.wantState(p.ID, client.Revoked)
		w.wantEffects(0)
	})
}

func TestAStateSetToApprovedIsNoApproval(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, _ := w.ask(support, refund(100))
		w.stopAll()
		w.db.Exec(w, `UPDATE proposals SET state = 'approved'`)
		w.db.Exec(w, `INSERT INTO jobs VALUES (99, 'gone', '{"kind":"dispatch","executor":"target","proposal":"`+p.ID+`"}', TRUE)`)
		w.start()
		w.ends(p.ID, client.Revoked)
		w.wantEffects(0)
	})
}

func TestAKeyStandsForOneRequest(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(40), "Idempotency-Key", "k-7")
		w.wantProblem(w.post(refund(4000), "Idempotency-Key", "k-7"), http.StatusUnprocessableEntity, "Idempotency-Key")
		respelt := `{"args": {"amount": 40, "order": "A-1"}, "action": "orders.refund"}`
		if again := w.proposal(w.post(respelt, "Idempotency-Key", `"k-7"`), http.StatusOK); again.ID != p.ID {
			w.Errorf("the repeat got %s, want %s", again.ID, p.ID)
		}
		w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", refund(4000), "Idempotency-Key", "k-7"), http.StatusCreated)

		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		w.wantText("the call", w.wantEffects(1)[0].Args, `"amount":40,`)
		w.wantMessages(support, 1)
	})
}

func TestAChangeToWhatGovernsAWaitingCardSupersedesIt(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]option{
		"its action":       withPolicy("button: Approve and refund", "button: Approve and pay"),
		"one of its rules": withPolicy("args.amount > 50000", "args.amount > 40000"),
		"its credential":   withSettings("timeout: 10m", "timeout: 10m, credential: treasury"),
		"its address":      withSettings(`", secret:`, `/v2", secret:`),
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				request := with(refund(100), `"on_behalf_of": "ann"`)
				old, oldCard := w.ask(support, request, "Idempotency-Key", "k")
				w.restart(change)

				next := w.get(w.ends(old.ID, client.Superseded).SupersededBy)
				if next.Supersedes != old.ID || next.Digest == old.Digest || !next.ExpiresAt.Equal(old.ExpiresAt) {
					w.Errorf("the successor is %+v", next)
				}
				if repeat := w.proposal(w.post(request, "Idempotency-Key", "k"), http.StatusOK); repeat.ID != next.ID {
					w.Errorf("a repeat got %s, want the successor", repeat.ID)
				}
				outcome := w.wait(old.ID)
				w.card(support, old.ID, "Superseded", next.ID)
				w.answered(bob, oldCard, "Approve and refund", "replaces it")

				card := w.card(support, next.ID)
				w.answered(ann, card, card.Buttons[0], "on your behalf")
				w.approve(bob, card)
				if done := outcome(); done.ID != next.ID || done.State != client.Executed {
					w.Errorf("the waiting agent was told %+v", done)
				}
				w.wantEffects(1)
			})
		})
	}
}

func TestAChangeElsewhereSupersedesNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(100))
		w.restart(withPolicy("members: [ann, bob, cat]", "members: [bob, out]"), withPolicy("Approve and send", "Send it"))
		w.answered(ann, card, "Approve and refund", "Only members of support")
		w.approve(onlooker, card)
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
		w.wantMessages(support, 1)
	})
}

func TestAnApprovalDoesNotFollowItsExecutorToANewAddress(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.approveWhileBusy(support, refund(100), ann)
		w.stopAll()
		w.target.setBusy(false)
		w.restart(withSettings(`", secret:`, `/v2", secret:`))

		if next := w.wantState(w.ends(p.ID, client.Superseded).SupersededBy, client.Pending); next.Approvals.Have != 0 {
			w.Errorf("the successor has %+v", next.Approvals)
		}
		w.wantEffects(0)
	})
}

func TestWhatThePolicyNowDeniesNeverRuns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		approved := w.approveWhileBusy(support, refund(100), ann)
		waiting, _ := w.ask(support, refund(200))
		w.stopAll()
		w.target.setBusy(false)
		w.restart(withPolicy(`helper: {actions: ["*"]}`, `helper: {actions: [email.send]}`))

		w.ends(approved.ID, client.Revoked)
		w.wantState(w.ends(waiting.ID, client.Superseded).SupersededBy, client.Denied)
		w.wantEffects(0)
	})
}
