package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/restore"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAPauseCoversItsScopeAndOutlivesARestart(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		asOther := func() client.State {
			return w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", email, "Idempotency-Key", w.clock.Now().String()), http.StatusCreated).State
		}
		w.command(commander, "pause helpr", `did you mean "helper"`)
		w.command(commander, "pause Helper", "You have paused helper")
		w.command(sam, "pause", "You have paused everything")
		w.slack.WaitMessage(security, "Max paused helper", "resume helper")
		w.command(commander, "resume other", "Still paused: helper, everything. To end the pause of helper, type")
		w.restart()

		w.wantText("the message", w.wantState(w.propose(email).ID, client.Denied).Message, "paused")
		if got := asOther(); got != client.Denied {
			w.Errorf("under a pause of everything it is %s", got)
		}
		w.command(commander, "resume Everything", "Still paused: helper. To end that pause, type: /countersign resume helper")
		w.clock.Advance(time.Second)
		if got := asOther(); got != client.Pending {
			w.Errorf("another agent's proposal is %s", got)
		}
		w.wantState(w.propose(refund(1)).ID, client.Denied)

		w.command(commander, "resume email.send", "no such pause", "Still paused: helper")
		w.command(commander, "resume helper", "Nothing is paused")
		w.command(commander, "pause orders.refund", "You have paused")
		w.wantState(w.propose(refund(1)).ID, client.Denied)
		w.wantState(w.propose(email).ID, client.Pending)
		w.wantEffects(0)
		w.wantAudit("", "policy_published", "paused:helper", "paused:everything", "resumed:everything", "resumed:helper", "paused:orders.refund")
	})
}

func TestAPauseHoldsWhatIsApprovedUntilItExpires(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(oncall, deploy)
		urgent := w.propose(drop)
		w.command(commander, "pause")
		w.command(commander, "override "+urgent.ID+" INC-7 outage", "does not lift that", "/countersign resume")
		w.approve(pat, card)
		w.card(oncall, p.ID, "Held by a pause")

		w.clock.Advance(time.Hour)
		w.command(commander, "resume")
		w.card(oncall, p.ID, "Expired")
		w.wantEffects(0)
	})
}

func TestAPauseHoldsASuccessorAndDoesNotDenyIt(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(email)
		w.types(commander, "pause")
		w.edits(ann, card, map[string]string{"arg_0": "Hello"})
		next := w.wantState(w.wantState(p.ID, client.Superseded).SupersededBy, client.Pending)
		w.presses(bob, w.reads(next.ID, "Needs approval"), "Approve and send")
		w.reads(next.ID, "Held by a pause")
	})
}

func TestAPauseOnOneReplicaHoldsOnAnother(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t))
	first, second := w.start(), w.start()
	p, card := w.ask(support, email)
	w.use(first)
	w.command(commander, "pause")

	w.use(second)
	w.wantState(w.propose(refund(1)).ID, client.Denied)
	w.approve(ann, card)
	w.card(support, p.ID, "Held by a pause")
	if len(w.target.received()) > 0 {
		t.Fatal("it ran during the pause")
	}
	w.use(first)
	w.command(commander, "resume")
	w.ends(p.ID, client.Executed)
	w.wantEffects(1)
}

// withoutPausers removes the commanders and oversight, with which the policy ends.
func withoutPausers(w *world) { w.policy, _, _ = strings.Cut(w.policy, "\noverrides:") }

func TestAPauseCanBeEndedAfterThePolicyLosesItsPausers(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.command(commander, "pause")
		w.command(ann, "resume", "Only members of commanders or security")
		w.save(w.replica, withoutPausers)
		w.hangUp()

		w.command(onlooker, "resume", "Only members of the policy's groups")
		w.command(ann, "resume", "Nothing is paused")
		w.slack.WaitMessage(finance, "Ann ended the pause")
		w.command(ann, "pause", "nobody who may pause")
		w.wantState(w.propose(email).ID, client.Pending)
	})
}

func TestTheOperatorCanEndAPauseBesideARunningServer(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.command(commander, "pause")
		w.approve(ann, card)
		w.card(support, p.ID, "Held by a pause")

		loaded, err := settings.Load(w.writeFiles())
		w.must(err)
		_, err = restore.Resume(w.Context(), loaded, w.clock, "helper")
		if err == nil {
			w.Fatal("a pause that does not exist was ended")
		}
		w.wantText("the error", err.Error(), "To end that pause, type: countersign resume")
		_, err = restore.Resume(w.Context(), loaded, w.clock, "")
		w.must(err)
		w.ends(p.ID, client.Executed)
		w.opsDrain()
		w.slack.WaitMessage(security, "countersign resume ended the pause of everything")
		w.wantAudited(store.EventResumed, 1)
	})
}
