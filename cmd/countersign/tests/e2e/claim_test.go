package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// byTheCaller leaves the sending of e-mail to the agent.
var byTheCaller = withPolicy("editable: [subject, body, to]\n    execute: {executor: target}", "editable: [subject, body, to]\n    execute: caller")

func (w *world) claim(id, args string) reply {
	return w.call(helperToken, http.MethodPost, "/v1/proposals/"+id+"/claim", `{"args": `+args+`}`)
}

func (w *world) report(id, outcome string) reply {
	return w.call(helperToken, http.MethodPost, "/v1/proposals/"+id+"/outcome", outcome)
}

// claimable returns an e-mail that is the agent's to claim.
func (w *world) claimable() client.Proposal {
	w.Helper()
	p, card := w.ask(support, email)
	answer := w.wait(p.ID)
	w.approve(ann, card)
	if p = answer(); p.State != client.Approved || p.Done {
		w.Fatalf("the waiting agent got %+v", p)
	}
	return p
}

func TestAClaimWithOtherArgumentsLeavesTheApprovalUnused(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.claimable()
		w.wantProblem(w.claim(p.ID, strings.Replace(string(p.Args), "example.com", "example.net", 1)), http.StatusConflict, "not the arguments")
		w.wantProblem(w.claim(p.ID, strings.Replace(string(p.Args), "Your order", "Your invoice", 1)), http.StatusConflict, "not the arguments")
		w.wantProblem(w.call(otherToken, http.MethodPost, "/v1/proposals/"+p.ID+"/claim", `{"args": `+string(p.Args)+`}`), http.StatusNotFound)
		w.wantProblem(w.report(p.ID, `{"state": "executed"}`), http.StatusConflict, "not been claimed")
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
		w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict, "claimed already")

		w.proposal(w.report(p.ID, `{"state": "executed", "result": {"sent": 1}}`), http.StatusOK)
		w.wantProblem(w.report(p.ID, `{"state": "failed"}`), http.StatusConflict)
		w.card(support, p.ID, "The agent reports that it ran")
		w.wantEffects(0)
		w.wantAudit(p.ID, "proposed", "approved", "refused:args_mismatch", "refused:args_mismatch", "reserved", "refused:duplicate_claim", "answered:accepted")
		w.wantCounted(measure.Mismatches, 2)
		w.wantCounted(measure.Duplicates, 1)
	}, byTheCaller)
}

func TestOfManyClaimsAtOnceOneSucceeds(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.claimable()
		var granted atomic.Int32
		var claims sync.WaitGroup
		for range 16 {
			claims.Go(func() {
				if w.claim(p.ID, string(p.Args)).status == http.StatusOK {
					granted.Add(1)
				}
			})
		}
		if claims.Wait(); granted.Load() != 1 {
			w.Errorf("%d claims succeeded", granted.Load())
		}
	}, byTheCaller)
}

func TestOnlyALiveApprovalOfTheCallersOwnActionCanBeClaimed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		ours := w.approveWhileBusy(support, refund(100), ann)
		w.wantProblem(w.claim(ours.ID, string(ours.Args)), http.StatusConflict, "nothing to claim")

		p, card := w.ask(support, email)
		w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict, "pending")
		w.approve(ann, card)
		w.command(commander, "pause")
		w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict, "pause")
		w.command(commander, "resume")
		w.clock.Advance(9 * time.Hour)
		w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict)
		w.wantState(p.ID, client.Expired)
	}, byTheCaller)
}

func TestAClaimWithNoReportIsUnknownUntilOneComes(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.claimable()
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
		w.clock.Advance(15 * time.Minute)
		w.ends(p.ID, client.Indeterminate)
		w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict)
		w.proposal(w.report(p.ID, `{"state": "failed"}`), http.StatusOK)
		w.wantState(p.ID, client.Failed)
	}, byTheCaller)
}

func TestALateReportSettlesEvenARead(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(`{"action": "orders.lookup", "args": {"order": "A-1"}}`)
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
		w.clock.Advance(15 * time.Minute)
		w.ends(p.ID, client.Indeterminate)
		w.proposal(w.report(p.ID, `{"state": "executed"}`), http.StatusOK)
	}, withPolicy("execute: {executor: target}", "execute: caller"))
}

func TestTheHoldOnAClaimEndsWithThePause(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.claimable()
		inChat := func() { w.command(commander, "resume", "ended") }
		inAShell := func() {
			loaded, err := settings.Load(w.writeFiles())
			w.must(err)
			_, err = restore.Resume(w.Context(), loaded, w.clock, policy.Everything)
			w.must(err)
		}
		for _, resume := range []func(){inChat, inAShell} {
			w.command(commander, "pause", "paused")
			w.wantProblem(w.claim(p.ID, string(p.Args)), http.StatusConflict, "holds it back")
			resume()
			if message := w.get(p.ID).Message; strings.Contains(message, "holds it back") || !strings.Contains(message, "Claim it") {
				w.Errorf("after the pause the agent is told: %s", message)
			}
		}
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
	}, byTheCaller)
}
