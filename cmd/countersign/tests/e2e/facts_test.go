package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

// successor waits until the proposal is superseded, and returns the id of what replaces it.
func (w *world) successor(id string) string {
	w.Helper()
	w.card(support, id, "Superseded")
	return w.wantState(id, client.Superseded).SupersededBy
}

func TestTheCardShowsWhatTheTargetHoldsAndNothingElse(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(setRecord("Oak Lane"))
		w.wantText("the card", card.text, "Elm Street", "Oak Lane", "consent")
		w.presses(ann, card, "Approve and set")
		if done := w.ends(p.ID, client.Verified); string(done.Result) != `{"version":2}` || done.Verification != "verified" {
			w.Errorf("the agent got %s, %q", done.Result, done.Verification)
		}
		seen := w.reads(p.ID, "Executed and verified").text + w.call(helperToken, http.MethodGet, "/v1/proposals/"+p.ID, "").body + w.log.String()
		if strings.Contains(seen, "not for cards") || strings.Contains(seen, registerKey) {
			w.Errorf("something leaked:\n%s", seen)
		}
		if got, want := w.wantWrites("Oak Lane")[0], (write{"/records/dana", "Oak Lane", p.ID, registerKey}); got != want {
			w.Errorf("the register got %+v, want %+v", got, want)
		}
	}, withRegister)
}

func TestAChangedFactVoidsTheApproval(t *testing.T) {
	onTheRegister(t, func(w *world) {
		p, card := w.ask(support, setRecord("Oak Lane"))
		w.register.change(func(s *registerState) { s.record.set("Birch Road") })
		w.approve(ann, card)
		next := w.wantState(w.successor(p.ID), client.Pending)
		if w.card(support, next.ID, "Birch Road"); next.Digest == p.Digest || next.Approvals.Have != 0 {
			w.Errorf("the successor is %+v", next)
		}
		w.wantWrites()
	})
}

func TestWithoutConsentNothingRuns(t *testing.T) {
	onTheRegister(t, func(w *world) {
		p, card := w.ask(support, setRecord("Oak Lane"))
		w.register.change(func(s *registerState) { s.record.Consent = false })
		w.approve(ann, card)
		w.wantText("the message", w.ends(p.ID, client.Revoked).Message, "There is no consent")
		w.wantState(w.propose(setRecord("Ash Court")).ID, client.Denied)
		w.wantWrites()
	})
}

func TestAnUnreadableFactDeniesAProposalAndHoldsAnApproval(t *testing.T) {
	onTheRegister(t, func(w *world) {
		p, card := w.ask(support, setRecord("Oak Lane"))
		w.register.change(func(s *registerState) { s.unreadable = true })
		w.wantText("the message", w.wantState(w.propose(setRecord("Ash Court")).ID, client.Denied).Message, "could not be read", "503")

		before := w.register.now().reads
		w.approve(ann, card)
		w.inTime("the facts were asked for twice", func() bool { return w.register.now().reads >= before+2 })
		if w.wantState(p.ID, client.Approved); len(w.register.now().writes) > 0 {
			w.Fatal("it ran without its facts")
		}
		w.register.change(func(s *registerState) { s.unreadable = false })
		w.ends(p.ID, client.Verified)
		w.wantWrites("Oak Lane")
	})
}

func TestOfTwoApprovalsOnTheSameFactsOnlyOneRuns(t *testing.T) {
	onTheRegister(t, func(w *world) {
		first, firstCard := w.ask(support, setRecord("Oak Lane"))
		second, secondCard := w.ask(support, setRecord("Ash Court"))
		w.register.change(func(s *registerState) { s.unreadable = true })
		w.approve(ann, firstCard)
		w.approve(ann, secondCard)
		w.register.change(func(s *registerState) { s.unreadable = false })

		var won string
		w.inTime("one is verified and the other asks again", func() bool {
			states := [2]client.State{w.get(first.ID).State, w.get(second.ID).State}
			won = map[[2]client.State]string{
				{client.Verified, client.Superseded}: "Oak Lane", {client.Superseded, client.Verified}: "Ash Court",
			}[states]
			return won != ""
		})
		w.wantWrites(won)
	})
}

func TestTheTurnLastsUntilTheEffectShows(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return http.StatusAccepted })
		second, card := w.ask(support, setRecord("Ash Court"))
		first := w.approved(setRecord("Oak Lane"))
		w.inTime("the first is accepted", func() bool { return w.get(first.ID).State == client.Executed })
		w.approve(ann, card)
		before := w.register.now().reads
		w.inTime("some time has passed", func() bool { return w.register.now().reads > before+3 })
		w.wantState(second.ID, client.Approved)

		w.register.change(func(s *registerState) { s.record.set("Oak Lane") })
		w.successor(second.ID)
		w.wantWrites("Oak Lane")
	}, withPolicy("within: 5s", "within: 1h"))
}

func TestAnAgentCannotBlotOutAFactByMakingItASecret(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.wantState(w.propose(`{"action": "record.set", "args": {"name": "dana", "value": "x", "pin": "Elm"}}`).ID, client.Denied)
	},
		withPolicy("value: {type: string}}\n", "value: {type: string}, pin: {type: string}}\n    secret: [pin]\n"),
		withPolicy("!facts.record.consent", "facts.record.value == 'Elm Street'"))
}

func TestNothingGoesToAnExecutorThatChangedAfterApproval(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*world) option{
		"its URL":              func(w *world) option { return withSettings(w.target.URL, w.target.URL+"/elsewhere") },
		"its credential class": func(*world) option { return withSettings("timeout: 10m", "credential: root, timeout: 10m") },
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				p := w.approveWhileBusy(support, refund(100), ann)
				w.stopAll()
				w.target.setBusy(false)
				w.restart(change(w))
				w.wantState(w.successor(p.ID), client.Pending)
				w.wantEffects(0)
			})
		})
	}
}

func TestAnArgumentKeepsItsPlaceInThePath(t *testing.T) {
	onTheRegister(t, func(w *world) {
		const request = `{"action": "record.append", "args": {"name": %q, "value": "x"}}`
		for _, name := range []string{"", ".", ".."} {
			w.wantProblem(w.post(fmt.Sprintf(request, name)), http.StatusUnprocessableEntity)
		}
		w.ends(w.approved(fmt.Sprintf(request, "a/b?c#d")).ID, client.Executed)
		if path := w.wantWrites("x")[0].path; path != "/records/a%2Fb%3Fc%23d" {
			w.Errorf("the call went to %s", path)
		}
	})
}

func TestACredentialInAFileRotatesWithoutARestart(t *testing.T) {
	onTheRegister(t, func(w *world) {
		path := filepath.Join(w.TempDir(), "key")
		w.must(os.WriteFile(path, []byte("first-key\n"), 0o600))
		w.restart(withSettings(registerKey, fmt.Sprintf("{file: %q}", path)))
		w.ends(w.approved(setRecord("Oak Lane")).ID, client.Verified)
		p, card := w.ask(support, setRecord("Ash Court"))
		w.must(os.WriteFile(path, []byte("second-key\n"), 0o600))
		w.approve(ann, card)
		w.ends(p.ID, client.Verified)
		if writes := w.wantWrites("Oak Lane", "Ash Court"); writes[0].credential != "first-key" || writes[1].credential != "second-key" {
			w.Errorf("the register got %+v", writes)
		}
	})
}

func TestAHungExecutorDelaysNoOther(t *testing.T) {
	onTheRegister(t, func(w *world) {
		const concurrency = 8
		w.target.answerWith(w.target.hang)
		for amount := range concurrency + 2 {
			w.propose(fmt.Sprintf(`{"action": "credit.grant", "args": {"amount": %d}}`, amount))
		}
		w.eventually("the executor is full", func() bool { return len(w.target.received()) >= concurrency })
		w.ends(w.approved(setRecord("Oak Lane")).ID, client.Verified)
		if calls := len(w.target.received()); calls != concurrency {
			w.Errorf("%d calls are in flight, want %d", calls, concurrency)
		}
	})
}

func TestFactsThatHangDelayNoOtherAction(t *testing.T) {
	onTheRegister(t, func(w *world) {
		const concurrency = 8
		cards := make([]slacktest.Message, concurrency)
		for i := range cards {
			_, cards[i] = w.ask(support, refund(i+1))
		}
		w.register.mu.Lock()
		defer w.register.mu.Unlock()
		for _, card := range cards {
			w.approve(ann, card)
		}
		w.ends(w.approved(email).ID, client.Executed)
	},
		withPolicy("editable: [amount, currency]", "facts: {record: {executor: register, path: /records/dana, keep: [value]}}"),
		withSettings("headers: {X-Key", "timeout: 10m, headers: {X-Key"))
}
