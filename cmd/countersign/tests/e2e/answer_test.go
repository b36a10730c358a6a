package e2e

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
)

const whichCarrier = `{"action": "shop.call", "args": {"carriers": ["Post", "<!here> *Courier* @everyone"]}}`

var (
	withSignOff  = withShopAction("execute: none")
	withChoices  = withShopAction("execute: none, summary: 'Which carrier?', answer: {choices: args.carriers}")
	withFreeText = withShopAction("execute: none, secret: [pin], answer: text")
)

// answersWith returns what the form says is wrong.
func (w *world) answersWith(card shown, answer string) string {
	w.Helper()
	w.presses(ann, card, "Answer")
	return w.surface.submit(ann, map[string]string{"answer": answer})
}

func (w *world) wantAnswer(id, want string) {
	w.Helper()
	if got, _ := w.ends(id, client.Executed).Answer(); got != want {
		w.Errorf("the answer is %q, want %q", got, want)
	}
}

func TestASignOffEndsWithoutACall(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(shopCall)
		if !card.has("Needs approval", "Countersign runs nothing") || card.has("Credential") {
			w.Errorf("the card says %s", card.text)
		}
		w.presses(ann, card, "Sign off")
		done := w.ends(p.ID, client.Executed)
		w.wantText("the message", done.Message, "Approved by Ann", "Countersign ran nothing")
		w.reads(p.ID, "Signed off")
		if again := w.propose(shopCall); again.State != client.Pending || len(done.Result) > 0 {
			w.Errorf("the result is %s, and a repeat is %s", done.Result, again.State)
		}
		w.wantEffects(0)
		w.wantAudit(p.ID, "proposed", "approved", "reserved", "answered")
	}, withSignOff, onSlack)
}

func TestAChosenAnswerIsTheResult(t *testing.T) {
	const courier = "<!here> *Courier* @everyone"
	onEachSurface(t, func(w *world) {
		p, card := w.shows(whichCarrier)
		w.wantText("the card", card.text, "Needs an answer", "Choice 1", "Choice 2")
		if problem := w.answersWith(card, "2"); problem != "" {
			w.Fatal(problem)
		}
		w.wantAnswer(p.ID, courier)
		if done := w.reads(p.ID, "Answered by Ann", "ran nothing"); len(done.escapes) > 0 {
			w.Errorf("the card has the escapes %q", done.escapes)
		}
	}, withChoices)
}

func TestAWrittenAnswerIsMaskedAndStaysText(t *testing.T) {
	const rest = "\n```\n<!here> @everyone https://a.example"
	onEachSurface(t, func(w *world) {
		p, card := w.shows(`{"action": "shop.call", "args": {"pin": "open-sesame"}}`)
		if problem := w.answersWith(card, "Use open-sesame"+rest); problem != "" {
			w.Fatal(problem)
		}
		answer, _ := w.ends(p.ID, client.Executed).Answer()
		done := w.reads(p.ID, "Answered by Ann", "ran nothing", "Use ")
		if !strings.HasSuffix(answer, rest) || strings.Contains(answer+done.text, "sesame") || len(done.escapes) > 0 {
			w.Errorf("the answer is %q, and the card has the escapes %q: %s", answer, done.escapes, done.text)
		}
	}, withFreeText)
}

func TestTheLongestAnswerFitsOnItsCard(t *testing.T) {
	long := "a" + strings.Repeat("\u202e", 1998) + "z"
	onEachSurface(t, func(w *world) {
		p, card := w.shows(shopCall)
		if problem := w.answersWith(card, long); problem != "" {
			w.Fatal(problem)
		}
		w.wantAnswer(p.ID, long)
		w.reads(p.ID, "Answered by Ann", "ran nothing")
	}, withFreeText)
}

func TestAnAnswerOutsideTheChoicesIsRefused(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(whichCarrier)
		for _, answer := range []string{"3", "0", "Pigeon", ""} {
			if problem := w.answersWith(card, answer); !strings.Contains(problem, "Choose one of the answers") {
				w.Fatalf("to %q, the form says %q", answer, problem)
			}
		}
		w.wantState(p.ID, client.Pending)
	}, withChoices, onConsole)
}

func TestOnlyAPersonAnswers(t *testing.T) {
	const allow = "\nlimits:\n  - {name: cap, actions: [shop.call], window: 1h, max: 10}" +
		"\nrules:\n  - {name: routine, actions: [shop.call], when: 'true', then: allow}\n"
	onEachDatabase(t, func(w *world) {
		p := w.propose(whichCarrier)
		if p.State != client.Pending {
			w.Fatalf("it is %s", p.State)
		}
		w.types(commander, "override "+p.ID+" INC-7 outage", "no proposal with that id that you may see")
	}, withChoices, onSlack, withPolicy("\nrules:\n", allow),
		withPolicy("[deploy.*, db.drop]", "[shop.*]"), withPolicy("[service/*, db/*]", "[order/*]"))
}

func TestAnAnswerIsWithheldUntilTheLastChecksPass(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.shows(shopCall)
		w.types(commander, "pause helper", "You have paused")
		w.answersWith(card, "Go by rail")
		w.reads(p.ID, "A pause holds it back")
		if held := mcpJSON(w.wantState(p.ID, client.Approved)); strings.Contains(held, "by rail") {
			w.Errorf("the agent is told %s", held)
		}
		w.types(commander, "resume helper", "Nothing is paused")
		w.sweepsUntil("it is done", func() bool { return w.get(p.ID).Done })
		w.wantAnswer(p.ID, "Go by rail")
	}, withFreeText, onSlack)
}

func TestAQuestionIsJoinedOnlyWhileItIsOpenOrByItsKey(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(whichCarrier, "Idempotency-Key", "k")
		if joined := w.proposal(w.post(whichCarrier), 200); joined.ID != p.ID {
			w.Errorf("a repeat is %s", joined.ID)
		}
		w.answersWith(w.reads(p.ID), "1")
		w.wantAnswer(p.ID, "Post")
		w.wantAnswer(w.proposal(w.post(whichCarrier, "Idempotency-Key", "k"), 200).ID, "Post")
		if again := w.propose(whichCarrier); again.State != client.Pending {
			w.Errorf("a later repeat is %s", again.State)
		}
	}, withChoices, onSlack)
}

func TestAnMCPToolReturnsTheAnswer(t *testing.T) {
	w := mcpWorld(t, withFreeText, onSlack)
	result := w.mcpCall(w.Context(), "shop.call", "{}")
	w.answersWith(w.reads(w.mcpPending().ID), "Go by rail")
	w.mcpWant(<-result, false, "Go by rail", "approves no other action")
}

func TestAnAnswerIsAuditedAndThenErased(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const canary = "canary7718"
		p, card := w.shows(shopCall)
		w.answersWith(card, canary)
		w.wantAnswer(p.ID, canary)
		export := w.trailExport(audit.Selection{}, audit.JSONL)
		w.trailWant("the export", w.trailVerifyFile(export), true)
		w.trailWant("a forged export", w.trailVerifyFile(strings.Replace(export, canary, "forged", 1)), false, "answer")

		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("it is erased", func() bool { return w.erased(p.ID) })
		w.trailWant("the trail", w.trailVerify(), true)
		w.sweepsUntil("no copy is left", func() bool { return !bytes.Contains(w.stored(), []byte(canary)) })
	}, withShopAction("execute: none, answer: text"), onSlack, keepingADay)
}

func TestNewEvidenceGetsANewCardUntilTheThirdRejection(t *testing.T) {
	const link = `"why": "It broke", "evidence": [{"title": "Photo", "url": "https://shop.example/1"}]`
	onEachDatabase(t, func(w *world) {
		rejects := func(claims string, parts ...string) {
			w.Helper()
			p, card := w.shows(with(refund(100), claims))
			w.wantText("the card", card.text, parts...)
			w.decides(ann, card, "Reject", "needs_evidence", "")
			w.wantText("the message", w.ends(p.ID, client.Rejected).Message, "in why or evidence")
		}
		isDenied := func(claims, why string) {
			w.Helper()
			w.wantText("the message", w.propose(with(refund(100), claims)).Message, "denied", why)
		}
		rejects(`"why": "It broke"`)
		isDenied(`"why": "it  BROKE"`, "only with a new why")
		isDenied(`"why": ""`, "only with a new why")
		rejects(link, "new explanation or new evidence")
		isDenied(`"why": "It broke"`, "only with a new why")
		rejects(`"why": "The courier agrees"`, "new explanation or new evidence")
		isDenied(`"why": "One more thing"`, "3 times in a row")
	}, onSlack)
}

func TestASignOffIsAStepOfAPlan(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		plan := w.plans(shopCall, refund(100), `{"action": "shop.call", "args": {"last": true}}`)
		w.presses(ann, w.sharedCard(plan), "Approve all 3 steps")
		w.allEnd(plan, client.Executed)
		w.wantEffects(1)
	}, withSignOff, onSlack)
}

func TestSignOffsShareACard(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		batch := w.proposesAll(`{"action": "shop.call", "args": {"v": 1}}`, `{"action": "shop.call", "args": {"v": 2}}`)
		w.presses(ann, w.sharedCard(batch), "Approve all 2")
		w.allEnd(batch, client.Executed)
		w.wantEffects(0)
	}, withShopAction("execute: none, batch: {vary: [v]}"), onSlack)
}

func TestAQuestionIsNoStepOfAPlan(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.wantProblem(w.sendsItems(true, []string{refund(100), whichCarrier}), 422, "items[1]", "needs an answer")
		w.wantNoProposals()
	}, withChoices)
}
