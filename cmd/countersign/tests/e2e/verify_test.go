package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

const appendRecord = `{"action": "record.append", "args": {"name": "dana", "value": "note"}}`

func TestAFalseSuccessIsContradictory(t *testing.T) {
	t.Parallel()
	for verification, lie := range map[string]func(*record){
		"absent":        func(*record) {},
		"contradictory": func(r *record) { r.set("Somewhere else") },
	} {
		t.Run(verification, func(t *testing.T) {
			onTheRegister(t, func(w *world) {
				w.register.writeWith(func(r *record, _ string) int { lie(r); return http.StatusOK })
				p := w.ends(w.approved(setRecord("Oak Lane")).ID, client.Contradictory)
				if p.Verification != verification {
					w.Errorf("the verification is %q", p.Verification)
				}
				w.card(support, p.ID, "The target disagrees")
				for _, channel := range []string{support, security} {
					w.slack.WaitMessage(channel, "The target does not show what was sent", p.ID)
				}
				w.wantWrites("Oak Lane")
			})
		})
	}
}

func TestATargetThatFinishesLaterIsWaitedFor(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(r *record, _ string) int { r.set("saving"); return http.StatusAccepted })
		p := w.approved(setRecord("Oak Lane"))
		w.eventually("the target has been looked at", func() bool {
			attempts := w.get(p.ID).Attempts
			return len(attempts) > 0 && len(attempts[0].Observations) > 0
		})
		if w.wantState(p.ID, client.Executed).Done {
			w.Error("it is done before it is verified")
		}
		w.register.change(func(s *registerState) { s.record.Value = "Oak Lane" })
		w.ends(p.ID, client.Verified)
	}, withPolicy("within: 5s", "within: 1h"))
}

func TestAnUnreadableTargetSettlesNothing(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { w.register.unreadable = true; return http.StatusOK })
		p := w.ends(w.approved(setRecord("Oak Lane")).ID, client.Executed)
		if w.card(support, p.ID, "could not confirm"); p.Verification != "indeterminate" {
			w.Errorf("the verification is %q", p.Verification)
		}
	})
}

func TestALostReplyIsReconciledThoughItsEffectChangedTheFacts(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(actAndDrop)
		p := w.ends(w.approved(setRecord("Oak Lane")).ID, client.Verified)
		w.card(support, p.ID, "Executed and verified", "got no clear answer", "the target shows it")
		w.wantWrites("Oak Lane")
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered:unknown", "checked:verified")
	})
}

func TestAbsenceAfterALostReplyIsNoFailure(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return dropped })
		p := w.ends(w.approved(setRecord("Oak Lane")).ID, client.Indeterminate)
		w.card(support, p.ID, "may have happened", "shows no sign of it")
		w.wantWrites("Oak Lane")
	})
}

func TestAnIdempotentCallIsSentAgainWithinBounds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies []int
		want    client.State
	}{
		"until it is answered":   {[]int{dropped, http.StatusBadGateway, http.StatusOK}, client.Executed},
		"five times at most":     {slices.Repeat([]int{dropped}, 6), client.Indeterminate},
		"not past a refusal":     {[]int{dropped, http.StatusUnprocessableEntity}, client.Indeterminate},
		"not if it never landed": {[]int{http.StatusUnprocessableEntity}, client.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			onTheRegister(t, func(w *world) {
				w.register.writeWith(func(*record, string) int { return c.replies[min(len(w.register.writes), len(c.replies))-1] })
				w.ends(w.approved(appendRecord).ID, c.want)
				if writes := w.wantWrites(slices.Repeat([]string{"note"}, len(c.replies))...); len(slices.Compact(writes)) != 1 {
					w.Errorf("the calls differ: %+v", writes)
				}
			})
		})
	}
}

func TestAPauseStopsAResend(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(actAndDrop)
		p := w.approved(appendRecord)
		w.eventually("the reply is lost", func() bool { return w.get(p.ID).State == client.Indeterminate })
		w.command(commander, "pause")
		w.ends(p.ID, client.Indeterminate)
		w.wantWrites("note")
	})
}

func TestAResendNeverOverwritesALaterChange(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return dropped })
		p := w.approved(setRecord("Oak Lane"))
		w.eventually("the reply is lost", func() bool { return w.get(p.ID).State == client.Indeterminate })
		w.register.change(func(s *registerState) { s.record.Consent = false })
		w.ends(p.ID, client.Indeterminate)
		w.wantWrites("Oak Lane")
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered:unknown", "checked:absent", "gave_up:target_changed")
	}, withPolicy("json: {value: args.value}\n", "json: {value: args.value}\n      idempotent: true\n"))
}

func TestAnErrorsBodyIsNotTakenForTheResult(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return http.StatusConflict })
		w.ends(w.approved(appendRecord).ID, client.Indeterminate)
	}, withPolicy(", idempotent: true}", "}\n    verify: {path: /records/dana, matches: response.body.version == result.version}"))
}

func TestInAOnePersonSetUpTheRequesterCanSettle(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(hangUp)
		p := w.ends(w.approved(`{"action": "files.delete", "on_behalf_of": "ann", "args": {"path": "a"}}`).ID, client.Indeterminate)
		w.command(ann, "settle "+p.ID+" failed")
		w.wantState(p.ID, client.Failed)
	})
}

func TestAnApprovalLapsesWhenAnEarlierAttemptBecomesUnknown(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(hangUp)
		second, card := w.ask(support, refund(200))
		first := w.ends(w.approved(refund(100)).ID, client.Indeterminate)
		w.approve(ann, card)
		next := w.successor(second.ID)
		w.approve(ann, w.card(support, next, first.ID, "may already have happened"))
		w.ends(next, client.Indeterminate)
		w.wantEffects(2)
	})
}

func TestOwnersSettleAnUnknownOutcome(t *testing.T) {
	onEachSurface(t, func(w *world) {
		w.target.answerWith(hangUp)
		p, card := w.shows(refund(100))
		w.presses(ann, card, "Approve and refund")
		card = w.reads(p.ID, "Outcome unknown")
		if want := []string{"It happened", "It did not happen"}; !slices.Equal(card.buttons, want) {
			w.Errorf("the buttons are %q, want %q", card.buttons, want)
		}
		w.types(fay, "settle "+p.ID+" failed")
		w.wantState(p.ID, client.Indeterminate)

		w.presses(bob, card, "It happened")
		w.wantState(p.ID, client.Indeterminate)
		w.wantText("the answer", w.surface.submit(bob, map[string]string{"comment": "It is in the ledger"}), "on record as executed")
		w.reads(p.ID, "Bob has settled it as executed", "It is in the ledger")
		w.types(cat, "settle "+p.ID+" failed", "Only an unknown outcome can be settled. This proposal is in the state “executed”.")
		w.types(cat, "mark "+p.ID+" reversed", "It is marked")
		w.reads(p.ID, "It was reversed")
		w.wantState(p.ID, client.Executed)
		w.wantEffects(1)
	})
}
