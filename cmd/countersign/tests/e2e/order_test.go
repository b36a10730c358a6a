package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

func (w *world) wantOrder(ids ...string) {
	w.Helper()
	got := mapped(w.wantEffects(len(ids)), func(o order) string { return o.ID })
	if !slices.Equal(got, ids) {
		w.Errorf("the calls landed as %v, want %v", got, ids)
	}
}

func (w *world) approvedDeploy(version string) client.Proposal {
	w.Helper()
	p, card := w.ask(oncall, deployOf(version))
	w.approve(pat, card)
	w.eventually("it is approved", func() bool { return w.get(p.ID).State != client.Pending })
	return p
}

func (w *world) awaitRefusal(id string) {
	w.Helper()
	w.eventually("the target has turned it away", func() bool {
		p := w.get(id)
		return len(p.Attempts) > 0 && p.State == client.Approved
	})
}

func TestAnOvertakenCallGoesBackToReview(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		old := w.approvedDeploy("1.0")
		w.awaitRefusal(old.ID)
		w.target.setBusy(false)
		newer := w.approvedDeploy("2.0")
		w.eventually("the later one has run", func() bool { return w.get(newer.ID).Done })

		w.restart()
		again := w.ends(old.ID, client.Superseded).SupersededBy
		w.card(oncall, again, newer.ID, "would now run after it")
		w.wantState(again, client.Pending)
		w.restart(withPolicy("Deploy {{", "Release {{"))
		w.card(oncall, w.ends(again, client.Superseded).SupersededBy, newer.ID, "would now run after it")
		w.wantOrder(newer.ID)
	})
}

func TestCallsThatTheTargetTurnedAwayKeepTheirOrder(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		first := w.approvedDeploy("1.0")
		w.inTime("the first has a long wait before it", func() bool { return len(w.get(first.ID).Attempts) >= 3 })
		second := w.approvedDeploy("2.0")
		w.awaitRefusal(second.ID)
		w.target.setBusy(false)
		w.ends(first.ID, client.Executed)
		w.ends(second.ID, client.Executed)
		w.wantOrder(first.ID, second.ID)
	})
}

func TestCallsThatAPauseHeldLeaveInTheOrderOfTheirApproval(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var ids []string
		for i := range 6 {
			p, _ := w.ask(oncall, deployOf(fmt.Sprint(i)))
			ids = append(ids, p.ID)
		}
		w.command(commander, "pause", "paused")
		slices.Reverse(ids)
		for _, id := range ids {
			w.approve(pat, w.card(oncall, id))
			w.eventually("it is held", func() bool { return strings.Contains(w.get(id).Message, "holds it back") })
		}
		w.command(commander, "resume", "ended")
		w.eventually("all have run, with no wait for a timer", func() bool { return len(w.target.received()) == len(ids) })
		w.wantOrder(ids...)
	})
}

func TestACallDoesNotLeaveWhileAnEarlierOneIsInFlight(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(w.target.hang)
		first := w.approvedDeploy("1.0")
		w.eventually("the first has left", func() bool { return len(w.target.received()) == 1 })
		second := w.approvedDeploy("2.0")
		other := w.approved(refund(100))
		w.inTime("another resource is not held up", func() bool { return len(w.target.received()) == 2 })
		w.wantState(second.ID, client.Approved)

		w.target.release()
		w.ends(second.ID, client.Executed)
		w.wantOrder(first.ID, other.ID, second.ID)
	})
}

func TestAllowedCallsAreNotOrdered(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		first := w.propose(refund(100))
		w.awaitRefusal(first.ID)
		w.target.setBusy(false)
		second := w.propose(refund(200))
		w.eventually("the second has run", func() bool { return w.get(second.ID).Done })
		w.ends(first.ID, client.Executed)
		w.wantOrder(second.ID, first.ID)
	}, allowingSmall)
}

func TestAnOvertakenCallIsNotSentAgain(t *testing.T) {
	onTheRegister(t, func(w *world) {
		appended := func(value string) string { return strings.Replace(setRecord(value), "record.set", "record.append", 1) }
		w.register.writeWith(func(*record, string) int { return dropped })
		lost := w.approved(appended("old"))
		w.eventually("its reply is lost", func() bool { return w.get(lost.ID).State == client.Indeterminate })
		w.register.writeWith(nil)
		newer := w.approved(appended("new"))
		w.eventually("the later one has run", func() bool { return w.get(newer.ID).Done })

		w.ends(lost.ID, client.Indeterminate)
		w.wantWrites("old", "new")
	})
}

func TestAnAllowedCallOvertakesOnlyAStuckOneOfItsOwnAction(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		reviewed := w.approved(refund(5000))
		w.awaitRefusal(reviewed.ID)
		mail := w.approved(email)
		w.awaitRefusal(mail.ID)
		w.target.setBusy(false)
		for _, request := range []string{refund(100), strings.Replace(email, "email.send", "email.draft", 1)} {
			allowed := w.propose(request)
			w.eventually("the allowed one has run", func() bool { return w.get(allowed.ID).Done })
		}
		w.ends(reviewed.ID, client.Superseded)
		w.ends(mail.ID, client.Executed)
	}, allowingSmall)
}
