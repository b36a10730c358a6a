package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

func deployOf(version string) string {
	return fmt.Sprintf(`{"action": "deploy.release", "args": {"version": %q}}`, version)
}

// allowingRecords lets record.set through unreviewed, and has the target ignore the write, so that the facts
// change only when a test says so, as a branch does under a deploy.
func allowingRecords(w *world) {
	withPolicy("\nrules:\n", `
limits:
  - {name: records, actions: [record.set], window: 24h, max: 100}
rules:
  - {name: any-record, actions: [record.set], then: allow}
`)(w)
	w.register.writeWith(func(*record, string) int { return http.StatusOK })
	withPolicy("absent: response.body.version == facts.record.version\n      ", "")(w)
}

func (w *world) wantJoined(request, id string, headers ...string) {
	w.Helper()
	if joined := w.proposal(w.post(request, headers...), http.StatusOK); joined.ID != id {
		w.Fatalf("the repeat got %s, want %s", joined.ID, id)
	}
}

func TestARepeatAfterTheFactsChangedIsReviewedAndNamesTheFirst(t *testing.T) {
	onTheRegister(t, func(w *world) {
		request := setRecord("Elm Street")
		first := w.ends(w.propose(request).ID, client.Verified)
		w.wantJoined(request, first.ID)

		w.register.change(func(s *registerState) { s.record.Version++ })
		again, card := w.ask(support, request)
		w.wantText("the message", w.wantState(again.ID, client.Pending).Message, first.ID, "was verified", "It has not run")
		w.wantText("the card", card.Text, first.ID, "verified", "may be a retry")
		w.wantJoined(request, again.ID)

		w.approve(ann, card)
		w.ends(again.ID, client.Verified)
		w.wantWrites("Elm Street", "Elm Street")
	}, allowingRecords)
}

func TestAKeyOrAReceiptStillJoinsAfterTheFactsChanged(t *testing.T) {
	onTheRegister(t, func(w *world) {
		request := setRecord("Elm Street")
		keyed := w.ends(w.propose(request, "Idempotency-Key", "one").ID, client.Verified)
		w.register.change(func(s *registerState) { s.record.Version++ })
		w.wantJoined(request, keyed.ID, "Idempotency-Key", "one")

		w.clock.Advance(time.Hour)
		post := func() reply {
			return w.call(helperToken, http.MethodPost, "/v1/proposals?join=until_received", request)
		}
		held := w.ends(w.proposal(post(), http.StatusCreated).ID, client.Verified)
		w.register.change(func(s *registerState) { s.record.Version++ })
		if joined := w.proposal(post(), http.StatusOK); joined.ID != held.ID {
			w.Fatalf("the repeat got %s, want %s", joined.ID, held.ID)
		}
	}, allowingRecords)
}

func TestADeniedRepeatSaysThatTheFirstRan(t *testing.T) {
	onTheRegister(t, func(w *world) {
		request := setRecord("Elm Street")
		first := w.ends(w.propose(request).ID, client.Verified)
		w.register.change(func(s *registerState) { s.record.Consent = false })
		w.wantText("the message", w.wantState(w.propose(request).ID, client.Denied).Message, first.ID, "was verified", "no consent")
	}, allowingRecords)
}

func TestARepeatIsNotJoinedOnceAnotherCallRanOnTheResource(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first := w.ends(w.propose(refund(100)).ID, client.Executed)

		// Neither a read nor a call that the target refused has changed anything.
		w.ends(w.propose(`{"action": "orders.lookup", "args": {"order": "A-1"}}`).ID, client.Executed)
		w.target.answerWith(func(w http.ResponseWriter, _ order) { w.WriteHeader(http.StatusBadRequest) })
		w.ends(w.propose(refund(150)).ID, client.Failed)
		w.wantJoined(refund(100), first.ID)

		w.target.answerWith(func(http.ResponseWriter, order) {})
		w.ends(w.propose(refundOn("a-1", 200)).ID, client.Executed)
		w.wantText("the message", w.wantState(w.propose(refund(100)).ID, client.Pending).Message, first.ID, "was executed")
	}, allowingSmall)
}

// editAmount has Ann change a refund, and returns the successor.
func (w *world) editAmount(id string, amount int) string {
	w.Helper()
	w.must(w.slack.Press(ann, w.card(support, id), "Edit").Err)
	modal := w.slack.WaitModal(ann)
	w.must(w.slack.Submit(modal, map[string]string{"arg_0": fmt.Sprint(amount)}).Err)
	return w.successor(id)
}

func TestARepeatOfTheEditedArgumentsJoinsTheSuccessor(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		original, _ := w.ask(support, refund(5000))
		edited := w.editAmount(original.ID, 500)
		w.wantJoined(refund(500), edited)
		w.wantJoined(refund(5000), edited)

		w.approve(bob, w.card(support, edited))
		w.ends(edited, client.Executed)
		w.restart()
		w.wantJoined(refund(500), edited)
		w.wantEffects(1)
	}, allowingSmall)
}

func TestAnEditKeepsTheTwinsOfBothRequestsApart(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		large, _ := w.ask(support, refund(5000), "Idempotency-Key", "large")
		small, _ := w.ask(support, refund(700), "Idempotency-Key", "small")
		second, _ := w.ask(support, refund(5000), "Idempotency-Key", "second")
		edited := w.editAmount(second.ID, 700)
		w.card(support, edited, "The same request", small.ID)

		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+edited+"/withdraw", ""), http.StatusOK)
		w.wantJoined(refund(700), small.ID)
		w.wantJoined(refund(5000), large.ID)
	}, allowingSmall)
}

func TestTheEditedArgumentsUnderANewKeyAreReviewed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		original, _ := w.ask(support, refund(5000), "Idempotency-Key", "first")
		edited := w.editAmount(original.ID, 300)
		again, card := w.ask(support, refund(300), "Idempotency-Key", "second")
		w.wantText("the card", card.Text, edited, "may do it twice")
		third, _ := w.ask(support, refund(300), "Idempotency-Key", "another")
		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+third.ID+"/withdraw", ""), http.StatusOK)
		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+again.ID+"/withdraw", ""), http.StatusOK)

		w.approve(bob, w.card(support, edited))
		w.ends(edited, client.Executed)
		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+edited+"/receipt", ""), http.StatusOK)
		afterReceipt := w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals?join=until_received", refund(300)), http.StatusCreated)
		w.wantState(afterReceipt.ID, client.Pending)
		w.wantEffects(1)
	}, allowingSmall)
}
