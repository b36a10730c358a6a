package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

const levelArguments = `properties: {level: {type: string}, cents: {type: integer}, pin: {type: string}, n: {type: array, items: {type: integer}}}`

const ceilings = `variables:
  ceiling: {bronze: 50, gold: 10 * 100}
  over: args.cents > variables.ceiling[args.level] // in cents
`

func TestVariablesServeRulesMessagesAndCalls(t *testing.T) {
	p := parse(t, withAction("prepare", levelArguments,
		`variables: {doubled: 2 * args.cents}`, `summary: "{{ variables.doubled }} in all"`,
		`execute: {executor: shop, json: {most: variables.ceiling.gold}}`)+ceilings+
		withRules(`{name: over, when: variables.over, then: deny, message: "At most {{ variables.ceiling[args.level] }}"}`))

	d := draft(t, p, request(`{"level": "gold", "cents": 1000}`))
	if d.Wording.Summary != "2000 in all" || d.Intent.Call.Body != `{"most":1000}` {
		t.Errorf("got summary %q and body %s", d.Wording.Summary, d.Intent.Call.Body)
	}
	for args, want := range map[string]string{
		`{"level": "gold", "cents": 1000}`: "Its tier, prepare, needs no review.",
		`{"level": "bronze", "cents": 51}`: "At most 50.",
		`{"level": "tin", "cents": 1}`:     "Rule over could not be evaluated (no such key: tin).",
	} {
		if got := judge(t, p, args).Explain(); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestAVariableThatFailsMattersOnlyWhereItsValueDoes(t *testing.T) {
	p := parse(t, withAction("prepare", levelArguments)+ceilings+
		withRules(`{name: over, when: has(args.cents) && variables.over, then: deny}`))
	if verdict := judge(t, p, `{}`); verdict.Outcome != policy.Allow {
		t.Errorf("got %s", gist(verdict))
	}
}

func TestAVariableCannotHideThatItRanOutOfSteps(t *testing.T) {
	p := parse(t, withAction("prepare", levelArguments, `variables: {slow: "args.n.all(a, args.n.all(b, a == b))"}`)+
		withRules(`{name: r, when: variables.slow && false, then: deny}`))
	if why := judge(t, p, `{"n": `+listOf("1", 2000)+`}`).Explain(); !strings.Contains(why, "too many steps") {
		t.Errorf("got %q", why)
	}
}

func TestAVariableIsEvaluatedAfreshAtEachJudgement(t *testing.T) {
	p := parse(t, withAction("prepare", "", `variables: {late: now.getHours() >= 22}`)+
		withRules(`{name: night, when: variables.late, then: deny}`))
	d := draft(t, p, request(`{}`))
	for _, hours := range []int{0, 11, 0} {
		verdict := d.Judge(policy.Situation{Now: noon.Add(time.Duration(hours) * time.Hour)})
		if denied := verdict.Outcome == policy.Deny; denied != (hours == 11) {
			t.Errorf("%d hours after noon: got %s", hours, gist(verdict))
		}
	}
}

func TestEachActionHasItsOwnValueOfASharedVariable(t *testing.T) {
	const other = "  other: {tier: prepare, schema: {type: object}, resource: order/2, execute: caller}\n"
	p := parse(t, withAction("prepare", "", `variables: {most: 1}`)+other+
		"variables: {most: 5, strict: variables.most < 2}\n"+withRules(`{name: r, when: variables.strict, then: deny}`))
	for action, want := range map[policy.ActionName]policy.Outcome{"act": policy.Deny, "other": policy.Allow} {
		r := request(`{}`)
		r.Action = action
		if got := draft(t, p, r).Judge(policy.Situation{}).Outcome; got != want {
			t.Errorf("%s: got %s, want %s", action, got, want)
		}
	}
}

func TestOnlyAVariableThatGovernsAnActionChangesItsVersion(t *testing.T) {
	text := withAction("change", levelArguments, `summary: "{{ variables.shown }}"`) +
		"variables: {shown: 1, inner: 2, ruled: variables.inner, tried: 3, unused: 4}\n" +
		withRules(`{name: r, when: variables.ruled > 9, then: deny}`, `{name: s, when: variables.tried > 9, then: deny, shadow: true}`)
	version := func(text string) string { return draft(t, parse(t, text), request(`{}`)).Intent.Version }
	for entry, changes := range map[string]bool{"shown: 1": true, "inner: 2": true, "tried: 3": false, "unused: 4": false} {
		if changed := version(replaced(t, text, entry, entry+"0")) != version(text); changed != changes {
			t.Errorf("after a change to %s: got a new version %t, want %t", entry, changed, changes)
		}
	}
}

func TestAFactIsReadAfterThoseThatItsVariablesNeed(t *testing.T) {
	p := parse(t, withAction("change", orderArguments, `variables: {buyer: facts.order.customer}`, `facts:
      order: {executor: shop, path: "/orders/{{ args.id }}", keep: [customer]}
      customer: {executor: shop, path: "/customers/{{ variables.buyer }}", keep: [blocked]}`))
	if d, err := informed(t, p, `{"id": "1"}`, fullShop()); err != nil || !strings.Contains(string(d.Intent.Facts), "blocked") {
		t.Errorf("got error %v", err)
	}
}

func TestFaultsOfVariablesAreNamed(t *testing.T) {
	variables := spoiling(t, "variables: {a: 1, b: variables.a}")
	shown := func(source, cause string) slip {
		return slip{soundExecute, soundExecute + "\n    diff: {before: 1, after: variables.b}\n    variables: {a: " + source + ", b: variables.a}", 27, cause}
	}
	checkSlips(t, []slip{
		variables("a: 1", "a: variables.b", "the variables form a cycle: a reads b, which reads a"),
		variables("variables.a", "variables.c", `unknown variable "c"`),
		variables("a: 1", "a: args.amont", `unknown argument "amont"`),
		variables("a: 1", "a-b: 1", `"a-b" is not a valid name for a variable`),
		variables("variables.a", `"variables['a']"`, "the form variables.NAME"),
		variables("a: 1", "a: result.id", "`result` has no value here"),
		shown("args.card.pin", `would show the secret argument "card.pin"`),
		shown("now", "reads `now`, so only rules and limits can use it"),
	})

	for entry, want := range map[string]string{"a: variables.a": "a cycle", "a: 1 +": "Syntax error", "a: args.x + facts.y": ""} {
		_, err := policy.Parse("policy.yaml", []byte(withAction("change", "")+"variables: {"+entry+"}\n"), nil)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with the unused variable %s: got error %v, want %q", entry, err, want)
		}
	}
}

func TestAVariableThatReadsASecretNeverQuotesItInAnError(t *testing.T) {
	p := parse(t, withAction("prepare", levelArguments, `secret: [pin]`, `variables: {pin: args.pin}`)+
		withRules(`{name: r, when: "{'a': true}[variables.pin]", then: deny}`))
	if why := judge(t, p, `{"pin": "open-sesame"}`).Explain(); !strings.Contains(why, "the cause is withheld") {
		t.Errorf("got %q", why)
	}
}

func TestMoneyStaysMoneyThroughAVariable(t *testing.T) {
	p := parse(t, withAction("prepare", levelArguments, `summary: "{{ money(args.cents, 'USD') }}"`, `variables: {doubled: 2 * args.cents}`)+
		"limits: [{name: daily, sum: variables.doubled, window: 24h, max: 1000}]\n")
	if got := judge(t, p, `{"cents": 150}`).Usage(); !strings.Contains(got, "total to $3.00") {
		t.Errorf("got %q", got)
	}
}
