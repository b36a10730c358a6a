package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

const planLookUp = `{"action": "orders.lookup", "args": {"order": "A-9"}}`

var threeSteps = []string{planLookUp, refundOf("A-9", 4200), email}

func (w *world) plans(steps ...string) client.Batch {
	w.Helper()
	return decode[client.Batch](w, w.sendsItems(true, steps), http.StatusCreated)
}

func TestAPlanIsApprovedWholeAndRunsInOrder(t *testing.T) {
	onEachSurface(t, func(w *world) {
		w.target.answerWith(w.target.hang)
		plan := w.plans(threeSteps...)
		card := w.sharedCard(plan, "A plan of 3 steps", "step 3 cannot be undone", "Step 2 of 3", "$42.00", "It has shipped.", "Plan "+plan.ID)
		w.presses(ann, card, "Approve all 3 steps")

		w.eventually("the first step is sent", func() bool { return len(w.target.received()) == 1 })
		w.wantText("the message", w.wantState(plan.Proposals[1].ID, client.Approved).Message, "once step 1 has succeeded")
		w.target.release()
		w.allEnd(plan, client.Executed)
		w.reads(plan.ID, "Executed")
		w.wantOrder(plan.Proposals[0].ID, plan.Proposals[1].ID, plan.Proposals[2].ID)
	})
}

func TestAPlanStopsAtAStepThatDoesNotSucceed(t *testing.T) {
	t.Parallel()
	for want, answer := range map[client.State]func(http.ResponseWriter, order){
		client.Failed:        func(rw http.ResponseWriter, _ order) { rw.WriteHeader(http.StatusUnprocessableEntity) },
		client.Indeterminate: hangUp,
	} {
		t.Run(string(want), func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.target.answerWith(func(rw http.ResponseWriter, o order) {
					if strings.Contains(o.Args, "4200") {
						answer(rw, o)
					}
				})
				plan := w.plans(threeSteps...)
				w.presses(ann, w.sharedCard(plan), "Approve all 3 steps")
				w.allEnd(plan, client.Executed, want, client.Revoked)
				w.reads(plan.ID, "Stopped at step 2", "Its plan stopped at step 2")
				w.wantEffects(2)
			}, onSlack)
		})
	}
}

func TestAStepWhoseTurnWasForgedDoesNotRun(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		plan := w.plans(refundOf("A-9", 4200), email)
		card := w.sharedCard(plan)
		w.stopAll()
		w.db.Exec(w, `UPDATE proposals SET progress = replace(progress, '"awaits_step":true,', '')`)
		w.start()

		w.presses(ann, card, "Approve all 2 steps")
		w.inTime("the second step ends", func() bool { return w.get(plan.Proposals[1].ID).Done || w.target.turnedAway() > 3 })
		w.wantState(plan.Proposals[1].ID, client.Revoked)
		w.wantEffects(0)
	}, onSlack)
}

func TestAPlanNeedsEverySeatOfEveryStep(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		plan := w.plans(deploy, refundOf("A-9", 60_000))
		for _, step := range plan.Proposals {
			if step.Tier != "commit" || step.Approvals.Need != 3 || !step.ExpiresAt.Equal(plan.Proposals[0].ExpiresAt) {
				w.Errorf("a step is %+v", step)
			}
		}
		card := w.sharedCard(plan)
		w.decides(ann, card, "Approve all 2 steps", "checked", "")
		w.pressesAndIsTold(ann, card, "Approve all 2 steps", "already approved")
		w.decide(fay, w.slack.WaitMessage(finance, "Plan "+plan.ID), "Approve all 2 steps", "checked", "")
		w.command(commander, "override "+plan.Proposals[0].ID+" INC-1 outage", "cannot be overridden")
		w.wantState(plan.Proposals[0].ID, client.Pending)
		w.decide(pat, w.slack.WaitMessage(oncall, "Plan "+plan.ID), "Approve all 2 steps", "checked", "")
		w.allEnd(plan, client.Executed)
	}, onSlack)
}

func TestAStepIsNeverDecidedByItself(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		plan := w.plans(refundOf("A-9", 4200), email)
		w.sharedCard(plan)
		step := plan.Proposals[0]
		if own := w.types(ann, "show "+step.ID, "as step 1"); len(own.buttons) > 0 {
			w.Errorf("a step's own card offers %q", own.buttons)
		}
		other, _ := w.shows(refund(1))
		token := "approve:" + step.ID + ":" + strings.TrimPrefix(step.Digest, "sha256:")
		private := w.types(ann, "show "+other.ID)
		w.isTold(ann, func() error { return w.surface.press(ann, private, "Approve and refund", token) }, "decided on the plan's card")
		w.wantState(step.ID, client.Pending)
	}, onSlack)
}

func TestWhateverEndsOneStepEndsThePlan(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(w *world, plan client.Batch, card shown)
		want []client.State
	}{
		"a rejection": {
			func(w *world, _ client.Batch, card shown) { w.decides(ann, card, "Reject", "wrong_target", "") },
			[]client.State{client.Rejected},
		},
		"withdrawing a step": {
			func(w *world, plan client.Batch, _ shown) {
				w.call(helperToken, http.MethodPost, "/v1/proposals/"+plan.Proposals[2].ID+"/withdraw", "")
			},
			[]client.State{client.Revoked, client.Revoked, client.Withdrawn},
		},
		"withdrawing the plan": {
			func(w *world, plan client.Batch, _ shown) {
				w.call(helperToken, http.MethodPost, "/v1/batches/"+plan.ID+"/withdraw", "")
			},
			[]client.State{client.Withdrawn},
		},
		"a new policy for a step": {
			func(w *world, _ client.Batch, _ shown) {
				w.restart(withPolicy("args.amount > 50000", "args.amount > 40000"))
			},
			[]client.State{client.Revoked},
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				plan := w.plans(threeSteps...)
				card := w.sharedCard(plan)
				c.end(w, plan, card)
				w.allEnd(plan, c.want...)
				if c.want[len(c.want)-1] != c.want[0] {
					w.reads(plan.ID, "Stopped at step 3")
				}
				w.pressesAndIsTold(bob, card, "Approve all 3 steps", "no longer waiting")
				w.wantEffects(0)
			}, onSlack)
		})
	}
}

func TestADeniedStepDeniesThePlan(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		plan := w.plans(planLookUp, `{"action": "keys.export", "args": {}}`)
		w.allEnd(plan, client.Denied)
		w.wantText("the message", plan.Proposals[0].Message, "Step 2 of its plan is denied")
		w.wantEffects(0)
	})
}

func TestAPlanThatNeedsNoReviewRunsInOrderAndOnce(t *testing.T) {
	const allowed = "\nlimits:\n  - {name: daily, actions: [orders.refund], window: 24h, max: 9, counts: unreviewed}\n" +
		"rules:\n  - {name: any-refund, actions: [orders.refund], then: allow}\n"
	onEachDatabase(t, func(w *world) {
		steps := []string{refundOf("A-9", 1), refundOf("A-9", 2)}
		plan := w.plans(steps...)
		w.allEnd(plan, client.Executed)
		if again := decode[client.Batch](w, w.sendsItems(true, steps), http.StatusOK); again.ID != plan.ID {
			w.Errorf("a retry got the plan %s, want %s", again.ID, plan.ID)
		}

		between := w.propose(refundOf("A-9", 3))
		w.ends(between.ID, client.Executed)
		w.sharedCard(w.plans(steps...), "may be a retry")
		w.sharedCard(w.plans(refundOf("A-9", 3), refundOf("A-8", 1)), "This step repeats "+between.ID)
		w.wantOrder(plan.Proposals[0].ID, plan.Proposals[1].ID, between.ID)
	}, onSlack, withPolicy("\nrules:\n", allowed))
}

func TestAnAgentClaimsAStepOnlyInItsTurn(t *testing.T) {
	const action = "\nactions:\n  local.run: {tier: prepare, schema: {type: object, properties: {n: {type: integer}}}, resource: file/x, execute: caller}\n"
	onEachDatabase(t, func(w *world) {
		step := func(n int) string { return fmt.Sprintf(`{"action": "local.run", "args": {"n": %d}}`, n) }
		plan := w.plans(step(1), step(2))
		first, second := plan.Proposals[0], plan.Proposals[1]
		w.wantProblem(w.claim(second.ID, `{"n": 2}`), http.StatusConflict, "once step 1 has succeeded")
		w.proposal(w.claim(first.ID, `{"n": 1}`), http.StatusOK)
		w.proposal(w.report(first.ID, `{"state": "executed"}`), http.StatusOK)
		w.proposal(w.claim(second.ID, `{"n": 2}`), http.StatusOK)
	}, withPolicy("\nactions:\n", action))
}

func TestAStepMayNotRestOnFactsThatAnEarlierStepChanges(t *testing.T) {
	onTheRegister(t, func(w *world) {
		reply := w.sendsItems(true, []string{setRecord("Oak Lane"), setRecord("Birch Road")})
		w.wantProblem(reply, http.StatusUnprocessableEntity, "items[1]", "has facts on the resource of items[0]")
		w.wantNoProposals()
	})
}
