package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

var (
	withASecretCard = withPolicy("value: {type: string}}\n    resource",
		"value: {type: string}, card: {type: object, additionalProperties: true}}\n    secret: [card]\n    resource")
	withOnlyMatches = withPolicy("      absent: response.body.version == facts.record.version\n", "")
)

func TestRulesSeeAFactThatEqualsASetting(t *testing.T) {
	withEnvironment := func(w *world) {
		w.settings = strings.Replace(w.settings, "{X-Key: "+registerKey, "{X-Environment: production, X-Key: "+registerKey, 1)
	}
	onTheRegister(t, func(w *world) {
		w.register.change(func(s *registerState) { s.record.Value = "production" })
		w.wantState(w.propose(setRecord("Oak Lane")).ID, client.Denied)
	}, withEnvironment, withPolicy(`"!facts.record.consent"`, `"facts.record.value == 'production'"`))
}

func TestAFactThatEchoesACredentialDenies(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.change(func(s *registerState) { s.record.Value = "sent " + registerKey })
		p := w.wantState(w.propose(setRecord("Oak Lane")).ID, client.Denied)
		if !strings.Contains(p.Message, "record.value holds a credential") || strings.Contains(p.Message, registerKey) {
			w.Errorf("the message is %q", p.Message)
		}
	})
}

func TestAShortSecretDamagesNoOtherValue(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.change(func(s *registerState) { s.record.Version = 911999 })
		p := w.approved(`{"action": "record.set", "args": {"name": "dana", "value": "Oak Lane", "card": {"exp_month": 12}}}`)
		if p = w.ends(p.ID, client.Verified); string(p.Result) != `{"version":912000}` {
			w.Errorf("the result is %s", p.Result)
		}
	}, withASecretCard)
}

func TestVerifyAndUndoGetValuesThatReadAsMasks(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.change(func(s *registerState) { s.record.Value, s.record.Version = "[secret]", 11 })
		p := w.approved(`{"action": "record.set", "args": {"name": "dana", "value": "Oak Lane", "card": {"exp_month": 12}}}`)
		if p = w.ends(p.ID, client.Verified); string(p.Result) != `{"version":"[secret]"}` {
			w.Errorf("the result is %s", p.Result)
		}
		card := w.reads(p.ID, "Executed and verified")
		w.restart()
		undo, undoCard := w.asksToUndo(p, card)
		w.presses(cat, undoCard, "Approve and set")
		w.reads(undo, "Executed and verified")
		w.wantWrites("Oak Lane", "[secret]")
	}, onSlack, withASecretCard, withPolicy("response.body.value == args.value", "response.body.version == result.version"))
}

func TestALaggingTargetIsNoContradiction(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]int{"after a success": http.StatusOK, "after a lost reply": dropped} {
		t.Run(name, func(t *testing.T) {
			onTheRegister(t, func(w *world) {
				w.register.writeWith(func(*record, string) int { return reply })
				p := w.approved(setRecord("Oak Lane"))
				w.eventually("the target has been looked at", func() bool {
					attempts := w.get(p.ID).Attempts
					return len(attempts) > 0 && len(attempts[0].Observations) > 0
				})
				w.register.change(func(s *registerState) { s.record.set("Oak Lane") })
				w.ends(p.ID, client.Verified)
				w.wantWrites("Oak Lane")
			}, withOnlyMatches, withPolicy("within: 5s", "within: 1h"))
		})
	}
}

func TestALostCallThatNeverShowsStaysUnknown(t *testing.T) {
	onTheRegister(t, func(w *world) {
		w.register.writeWith(func(*record, string) int { return dropped })
		w.ends(w.approved(setRecord("Oak Lane")).ID, client.Indeterminate)
		w.wantWrites("Oak Lane")
	}, withOnlyMatches)
}
