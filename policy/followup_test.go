package policy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// The keys of an action that changes a customer's plan, for tests to combine.
const (
	customerFacts = `facts: {customer: {executor: shop, path: "/customers/{{ args.id }}", keep: [plan, address.city]}}`
	planDiff      = `diff: {before: {plan: facts.customer.plan}, after: {plan: args.plan}}`
	planUndo      = `undo: {action: act, args: {id: args.id, plan: facts.customer.plan}, unchanged: current.customer.plan == result.plan}`
	planSearch    = `search: {path: "/changes?key={{ id }}", matches: size(response.body) == 1, absent: size(response.body) == 0}`
	planVerify    = `verify: {path: "/changes/{{ result.id }}", matches: response.body.plan == args.plan,
      absent: response.status >= 400, pending: response.body.queued, ` + planSearch + `}`

	basicCustomer = `{"customer":{"plan":"basic"}}`
)

// planChange drafts a change to the gold plan, with those facts if there are any.
func planChange(t *testing.T, facts string, keys ...string) *policy.Draft {
	t.Helper()
	const arguments = `properties: {id: {type: string}, plan: {type: string}, pin: {type: string}}`
	r := request(`{"id": "c/1", "plan": "gold", "pin": "open-sesame"}`)
	r.Facts = jsontext.Value(facts)
	return draft(t, parse(t, withAction("prepare", arguments, append(keys, "secret: [pin]")...)), r)
}

func keptReply(reply string) policy.Result {
	return policy.Secrets{}.Keep(nil, jsontext.Value(reply), policy.Scrubber{})
}

func replyOf(status int, body string) policy.Reply {
	return policy.Reply{Status: status, Body: jsontext.Value(body), Raw: []byte(body)}
}

// factsFrom gives every read the same reply.
func factsFrom(t *testing.T, d *policy.Draft, reply policy.Reply) (jsontext.Value, error) {
	return d.ReadFacts(t.Context(), func(policy.Read) (policy.Reply, error) { return reply, nil })
}

func TestFactsAreReadAtAnEscapedPath(t *testing.T) {
	reads, err := planChange(t, "", customerFacts).FactReader(t.Context()).Next()
	if err != nil || len(reads) != 1 || reads[0].Fact != "customer" || reads[0].Executor != "shop" || reads[0].Path != "/customers/c%2F1" {
		t.Errorf("got reads %+v, want customer from shop at /customers/c%%2F1", reads)
	}
}

func TestDraftIsDeniedWithoutItsFacts(t *testing.T) {
	for facts, want := range map[string]bool{"": true, `{"order":{}}`: true, basicCustomer: false} {
		verdict := planChange(t, facts, customerFacts).Judge(policy.Situation{Now: noon})
		if denied := verdict.Outcome == policy.Deny; denied != want {
			t.Errorf("with facts %q: got %s, want denied to be %t", facts, gist(verdict), want)
		}
	}
}

func TestKeepFactsKeepsOnlyTheNamedFields(t *testing.T) {
	d := planChange(t, "", customerFacts)
	for _, c := range []struct{ name, body, want string }{
		{"other fields", `{"plan": "basic", "seen": 1, "address": {"street": "Elm", "city": "Oslo"}}`, `{"address":{"city":"Oslo"},"plan":"basic"}`},
		{"missing fields", `{"address": "none"}`, `{}`},
		{"null", `{"plan": null}`, `{"plan":null}`},
		{"integer beyond a double", `{"plan": 9007199254740993}`, `{"plan":9007199254740993}`},
		{"inexact number that is not kept", `{"plan": 1, "rate": 0.1234567890123456789012}`, `{"plan":1}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := factsFrom(t, d, replyOf(200, c.body))
			if want := `{"customer":` + c.want + `}`; err != nil || string(got) != want {
				t.Errorf("got %s and error %v, want %s", got, err, want)
			}
		})
	}
}

func TestKeepFactsRefusesWhatItCannotRelyOn(t *testing.T) {
	d := planChange(t, "", customerFacts)
	for _, c := range []struct {
		name  string
		reply policy.Reply
		want  string
	}{
		{"not found", replyOf(404, `{"plan": "basic"}`), "customer: HTTP 404"},
		{"redirect", replyOf(302, `{"plan": "basic"}`), "customer: HTTP 302"},
		{"no body", replyOf(204, ""), "customer: the reply is not a JSON object or list"},
		{"text", replyOf(200, `"basic"`), "customer: the reply is not a JSON object or list"},
		{"inexact number", replyOf(200, `{"plan": 0.1234567890123456789012}`), "customer.plan: a number cannot be kept exactly"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, err := factsFrom(t, d, c.reply); err == nil || err.Error() != c.want {
				t.Errorf("got %s and error %v, want error %q", got, err, c.want)
			}
		})
	}
}

func TestASecretArgumentMasksNoFact(t *testing.T) {
	got, err := factsFrom(t, planChange(t, "", customerFacts), replyOf(200, `{"plan": "basic, with open-sesame"}`))
	if err != nil || !strings.Contains(string(got), "basic, with open-sesame") {
		t.Errorf("got %s and error %v, want the plan as the target gave it", got, err)
	}
}

func TestDigestChangesOnlyWithAKeptFact(t *testing.T) {
	digestAfter := func(body string) policy.Digest {
		facts, err := factsFrom(t, planChange(t, "", customerFacts), replyOf(200, body))
		if err != nil {
			t.Fatal(err)
		}
		return freeze(t, planChange(t, string(facts), customerFacts).Intent).Digest()
	}
	approved := digestAfter(`{"plan": 9007199254740992, "seen": 1}`)
	for body, want := range map[string]bool{
		`{"seen": 2, "plan": 9007199254740992}`:                   false,
		`{"plan": 9007199254740993, "seen": 1}`:                   true,
		`{"plan": 9007199254740992, "address": {"city": "Oslo"}}`: true,
		`{"seen": 1}`: true,
	} {
		if got := digestAfter(body) != approved; got != want {
			t.Errorf("after %s the digest changes: got %t, want %t", body, got, want)
		}
	}
}

func TestDiffComparesFactsWithArguments(t *testing.T) {
	diff := planChange(t, basicCustomer, customerFacts, planDiff).Wording.Diff
	if diff == nil || string(diff.Before) != `{"plan":"basic"}` || string(diff.After) != `{"plan":"gold"}` {
		t.Errorf("got diff %+v, want the plan going from basic to gold", diff)
	}
}

func TestProbeLooksWhereWhatIsKnownAllows(t *testing.T) {
	const search, byArguments = "/changes?key=0123456789", `verify: {path: "/customers/{{ args.id }}", matches: response.body.plan == args.plan}`
	withoutSearch := replaced(t, planVerify, ", "+planSearch, "")
	for _, c := range []struct {
		name, verify, result string
		lost                 bool
		want                 string // empty if there is no way to check
	}{
		{name: "result", verify: planVerify, result: `{"id": "a/b?c"}`, want: "/changes/a%2Fb%3Fc"},
		{name: "lost reply", verify: planVerify, lost: true, want: search},
		{name: "lost reply with an error's body", verify: planVerify, result: `{"id": "error-1"}`, lost: true, want: search},
		{name: "empty reply", verify: planVerify, want: search},
		{name: "lost reply and no search", verify: withoutSearch, lost: true},
		{name: "lost reply that is not needed", verify: byArguments, lost: true, want: "/customers/c%2F1"},
		{name: "result without the field", verify: withoutSearch, result: `{}`},
		{name: "result that would leave the path", verify: withoutSearch, result: `{"id": ".."}`},
		{name: "no verify", result: `{"id": "a"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			probe, possible := planChange(t, "", c.verify).Probe(keptReply(c.result), c.lost)
			if possible != (c.want != "") || (possible && probe.Path != c.want) {
				t.Errorf("got path %q (possible: %t), want %q", probe.Path, possible, c.want)
			}
		})
	}
}

func TestProbeJudgesOnlyWhatAReplyShows(t *testing.T) {
	const gold, matchesAnything = `{"plan": "gold", "queued": false}`, `verify: {path: /changes, matches: "true"}`
	for _, c := range []struct {
		name, verify string
		lost         bool
		reply        policy.Reply
		want         policy.Finding
	}{
		{"match", planVerify, false, replyOf(200, gold), policy.Verified},
		{"another value", planVerify, false, replyOf(200, `{"plan": "basic", "queued": false}`), policy.Contradictory},
		{"match that is still pending", planVerify, false, replyOf(200, `{"plan": "gold", "queued": true}`), policy.StillPending},
		{"not found", planVerify, false, replyOf(404, ""), policy.Absent},
		{"gone", planVerify, false, replyOf(410, gold), policy.Absent},
		{"forbidden is not absent", planVerify, false, replyOf(403, ""), policy.Unreadable},
		{"server error is not absent", planVerify, false, replyOf(503, ""), policy.Unreadable},
		{"condition that fails", planVerify, false, replyOf(200, `{"queued": false}`), policy.Unreadable},
		{"condition that is not a truth value", planVerify, false, replyOf(200, `{"plan": "gold", "queued": "no"}`), policy.Unreadable},
		{"no body where one is read", planVerify, false, replyOf(204, ""), policy.Unreadable},
		{"no body where none is read", matchesAnything, false, replyOf(204, ""), policy.Verified},
		{"not found never matches", matchesAnything, false, replyOf(404, gold), policy.Unreadable},
		{"redirect never matches", matchesAnything, false, replyOf(302, gold), policy.Unreadable},
		{"search finds it", planVerify, true, replyOf(200, `[{}]`), policy.Verified},
		{"search finds nothing", planVerify, true, replyOf(200, `[]`), policy.Absent},
		{"search finds it twice", planVerify, true, replyOf(200, `[{}, {}]`), policy.Contradictory},
		{"search that is itself not found", planVerify, true, replyOf(404, `{"error": "no such route"}`), policy.Unreadable},
	} {
		t.Run(c.name, func(t *testing.T) {
			probe, possible := planChange(t, "", c.verify).Probe(keptReply(`{"id": "a"}`), c.lost)
			if !possible {
				t.Fatal("there is no probe")
			}
			if got := probe.Judge(c.reply); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestUndoRestoresWhatWasThereBefore(t *testing.T) {
	d := planChange(t, basicCustomer, customerFacts, planUndo)
	action, args, err := d.Undo(keptReply(`{"plan":"gold"}`), jsontext.Value(`{"customer":{"plan":"gold"}}`))
	if want := `{"id":"c/1","plan":"basic"}`; err != nil || action != "act" || string(args) != want {
		t.Errorf("got %s %s and error %v, want act %s", action, args, err, want)
	}
}

func TestUndoIsRefusedUnlessTheTargetIsKnownToBeUnchanged(t *testing.T) {
	const goldResult, goldCustomer = `{"plan":"gold"}`, `{"customer":{"plan":"gold"}}`
	for _, c := range []struct {
		name, undo, before, result, current string
		changed                             bool
	}{
		{"later change", planUndo, basicCustomer, goldResult, `{"customer":{"plan":"silver"}}`, true},
		{"already reversed", planUndo, basicCustomer, goldResult, basicCustomer, true},
		{"fact that has gone", planUndo, basicCustomer, goldResult, `{"customer":{}}`, false},
		{"lost result", planUndo, basicCustomer, "", goldCustomer, false},
		{"nothing to go back to", planUndo, `{"customer":{}}`, goldResult, goldCustomer, false},
		{"no undo in the policy", "", basicCustomer, goldResult, goldCustomer, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, args, err := planChange(t, c.before, customerFacts, c.undo).Undo(keptReply(c.result), jsontext.Value(c.current))
			if err == nil || errors.Is(err, policy.ErrTargetChanged) != c.changed {
				t.Errorf("got %s and error %v, want an error (ErrTargetChanged: %t)", args, err, c.changed)
			}
		})
	}
}

// The keys that the sound policy's action could have.
const (
	soundExecute = "execute: {executor: shop}"
	soundFacts   = "facts: {order: {executor: shop, path: /orders/1, keep: [total]}}"
	soundDiff    = "diff: {before: facts.order.total, after: args.amount}"
	soundVerify  = `verify: {path: /refunds/1, matches: response.body.done, search: {path: /refunds, matches: "true"}}`
	soundUndo    = "undo: {action: refund, args: {amount: args.amount}, unchanged: current.order.total == 0}"
)

// spoiling returns a maker of slips that give the sound action that key, edited, and then the others.
func spoiling(t *testing.T, key string, others ...string) func(old, with, cause string) slip {
	t.Helper()
	return func(old, with, cause string) slip {
		keys := append([]string{soundExecute, replaced(t, key, old, with)}, others...)
		return slip{soundExecute, strings.Join(keys, "\n    "), 27, cause}
	}
}

func TestFollowUpKeysLoadUnspoiled(t *testing.T) {
	parse(t, replaced(t, sound, soundExecute, strings.Join([]string{soundExecute, soundFacts, soundDiff, soundVerify, soundUndo}, "\n    ")))
}

func TestFaultsOfFactsAndDiffAreNamed(t *testing.T) {
	facts, diff := spoiling(t, soundFacts), spoiling(t, soundDiff, soundFacts)
	checkSlips(t, []slip{
		facts("shop", "bank", `unknown executor "bank"`),
		facts("path: /orders/1, ", "", `"path" is missing`),
		facts("/orders/1", "//other.example", "must start with one /"),
		facts("/orders/1", `"/orders/{{ facts.order.total }}"`, "order reads order"),
		facts(", keep: [total]", "", "needs `keep`"),
		facts("[total]", "[total..net]", `"total..net" is not a dotted path`),
		facts("[total]", "[total, total.net]", "overlaps another"),
		diff(", after: args.amount", "", `"after" is missing`),
		diff("order.total", "order.status", `unknown kept field "status"`),
		diff("args.amount", "args.card.pin", `would show the secret argument "card.pin"`),
		diff("facts.order.total", "args", `would show the secret argument "card.pin"`),
	})
}

func TestFaultsOfVerifyAreNamed(t *testing.T) {
	verify := spoiling(t, soundVerify)
	checkSlips(t, []slip{
		verify("path: /refunds/1, ", "", `"path" is missing`),
		verify("matches: response.body.done, ", "", `"matches" is missing`),
		verify("response.body.done", "args.amount", "must be true or false"),
		verify("/refunds/1", `"/refunds/{{ response.status }}"`, "`response` has no value here"),
		verify("/refunds,", `"/refunds/{{ result.id }}",`, "`result` has no value here"),
		verify(`"true"`, "result.done", "`result` has no value here"),
		verify(`"true"`, `"true", search: {path: /all, matches: "true"}`, "can hold no `search`"),
		{soundExecute, "execute: caller\n    " + soundVerify, 27, "needs an executor to ask"},
	})
}

func TestFaultsOfUndoAreNamed(t *testing.T) {
	undo := spoiling(t, soundUndo, soundFacts)
	checkSlips(t, []slip{
		undo("action: refund", "action: charge", `unknown action "charge"`),
		undo(", unchanged: current.order.total == 0", "", `"unchanged" is missing`),
		undo("current.order", "facts.order", "must read `current`"),
		undo("args.amount", "args.card.pin", `would show the secret argument "card.pin"`),
		undo("== 0}", "== size(args.card.pin)}", "compares a secret argument with a fact"),
		undo("args.amount}", "args.amount, card: {pin: string(facts.order.total)}}", `takes the secret argument "card.pin" from a fact`),
		undo("== 0}", "== 0}\n    reversibility: irreversible", "an irreversible action has no undo"),
		{soundExecute, soundExecute + "\n    " + soundUndo, 27, "needs `facts`"},
		{soundExecute, "execute: caller\n    " + soundUndo + "\n    " + soundFacts, 27, "could never run as an undo"},
	})
}
