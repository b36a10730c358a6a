package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

const anything = "properties: {i: {type: integer}, f: {type: number}, s: {type: string}, v: {}, w: {}, o: {type: object, properties: {k: {type: string}}}}"

// huge is the first number that 64 bits cannot hold.
const huge = "18446744073709551616"

func denyWhen(t *testing.T, condition string) *policy.Policy {
	t.Helper()
	return parse(t, withAction("observe", anything)+withRules(fmt.Sprintf("{name: r, when: %q, then: deny}", condition)))
}

func TestTemplates(t *testing.T) {
	for _, test := range []struct{ template, args, want string }{
		{"{{ agent }} {{action}} {{ resource }} {{ session }} {{ id }}{{ on_behalf_of }}", `{}`, "bot act order/1 s-1 0123456789"},
		{"{{ args.i }} and {{ args.f }}", `{"i":9007199254740993,"f":1e21}`, "9007199254740993 and 1000000000000000000000"},
		{"{{ args.f }} and {{ args.v }}", `{"f":9007199254740993,"v":[` + huge + `]}`, "9007199254740993 and " + huge},
		{"{{ args.v }}", `{"v":["a",1,0.5,true,null]}`, "a, 1, 0.5, true, null"},
		{"{{ args.v }}", `{"v":{"b":1,"a":{}}}`, "{a: {}, b: 1}"},
		{"{{ args.o }} {{ args.o.k }}", `{"o":{"k":"x"}}`, "{k: x} x"},
		{"[{{ args.?s }}] {{ args.?o.k.orValue('none') }} {{ has(args.i) }}", `{}`, "[] none false"},
		{"{{ args.s }}", `{"s":"{{ agent }}"}`, "{{ agent }}"},
		{"{{ '}}' + {'a': {'b': 'c'}}.a.b }}", `{}`, "}}c"},
		{"{{ money(args.i, 'USD') }}", `{"i":500000}`, "$5,000.00"},
		{"{{ money(args.i, 'eur') }}", `{"i":-5}`, "-€0.05"},
		{"{{ money(args.i, 'JPY') }}", `{"i":5000}`, "¥5,000"},
		{"{{ money(args.i, 'KWD') }}", `{"i":5000}`, "KWD 5.000"},
		{"{{ money(args.i, 'HUF') }}", `{"i":5000}`, "HUF 50.00"},
		{"{{ money(args.i, 'IQD') }}", `{"i":5000}`, "IQD 5.000"},
		{"{{ money(args.i, 'USD') }}", `{"i":9223372036854775807}`, "$92,233,720,368,547,758.07"},
	} {
		d := draft(t, parse(t, withAction("observe", anything, fmt.Sprintf("summary: %q", test.template))), request(test.args))
		if d.Wording.Summary != test.want {
			t.Errorf("%s: got %q, want %q (%s)", test.template, d.Wording.Summary, test.want, d.Judge(policy.Situation{}).Explain())
		}
	}
}

func TestConditions(t *testing.T) {
	for _, test := range []struct {
		when, args string
		fires      bool
	}{
		{"args.i > 9007199254740992", `{"i":9007199254740993}`, true},
		{"args.i > 100", `{"i":1.01e2}`, true},
		{"args.f > 100", `{"f":100.01}`, true},
		{"args.f * 2.0 > 200", `{"f":100}`, false},
		{"has(args.i) && args.i > 1", `{}`, false},
		{"args.v == args.w", `{"v":[1],"w":[1]}`, true},
		{"args.v == args.w", `{"v":[1],"w":[2]}`, false},
		{"args.v != args.w", `{"v":[` + huge + `],"w":[18446744073709551617]}`, true},
		{"args.v != args.w", `{"v":{"n":` + huge + `},"w":{"n":1}}`, true},
		{"args.v in args.w", `{"v":1e21,"w":[{},1,1000000000000000000000]}`, true},
		{"now.getHours('Europe/Berlin') == 13 && now.getHours() == 12", `{}`, true},
		{"args.s.lowerAscii().endsWith('.com')", `{"s":"A.COM"}`, true},
	} {
		want := map[bool]string{true: "rule:r", false: "tier"}[test.fires]
		if got := judge(t, denyWhen(t, test.when), test.args); !slices.Equal(got.Codes(), []string{want}) {
			t.Errorf("%s on %s: got %+v, want %s", test.when, test.args, got, want)
		}
	}
}

func checkFailureDenies(t *testing.T, v policy.Verdict, cause string) {
	t.Helper()
	if v.Outcome != policy.Deny || v.Reasons[0].Cause != policy.ExpressionFailed || !strings.Contains(v.Explain(), cause) {
		t.Errorf("got %+v, want a denial for a failure that says %q", v, cause)
	}
}

func TestFailingConditionDenies(t *testing.T) {
	for _, test := range []struct{ when, args, cause string }{
		{"args.i > 1", `{}`, "no such key: i"},
		{"1 / args.i > 1", `{"i":0}`, "division by zero"},
		{"args.i + 1 < 0", `{"i":9223372036854775807}`, "overflow"},
		{"args.v", `{"v":"yes"}`, "neither true nor false"},
		{"args.i > 1", `{"i":` + huge + `}`, "too large"},
		{"args.?i.orValue(0) > 1", `{"i":` + huge + `}`, "too large"},
		{"args.f > 1", `{"f":1e21}`, "too large"},
		{"1 < args.i", `{"i":` + huge + `}`, "no such overload"},
		{"args.i - 1 > 0", `{"i":` + huge + `}`, "no such overload"},
	} {
		t.Run(test.when, func(t *testing.T) { checkFailureDenies(t, judge(t, denyWhen(t, test.when), test.args), test.cause) })
	}
}

func TestFailingTemplateDenies(t *testing.T) {
	for _, test := range []struct{ key, args, cause string }{
		{"resource: order/{{ args.s }}", `{}`, "The action's resource could not be evaluated"},
		{"button: Pay {{ args.s }}", `{}`, "The action's button could not be evaluated"},
		{"summary: Pay {{ money(1, args.s) }}", `{"s":"ZZZ"}`, "not an ISO 4217"},
		{"summary: Pay {{ money(1, args.s) }}", `{"s":""}`, "not an ISO 4217"},
		{"summary: Pay {{ money(args.v, 'USD') }}", `{"v":1.5}`, "no such overload"},
		{"\n" + withRules("{name: r, then: review, message: 'For {{ args.s }}'}"), `{}`, "Rule r could not be evaluated"},
	} {
		checkFailureDenies(t, judge(t, parse(t, withAction("observe", anything, test.key)), test.args), test.cause)
	}
}

func TestUnfitResourceNameIsRefused(t *testing.T) {
	p := parse(t, withAction("observe", anything, "resource: r{{ args.s }}"))
	for text, refused := range map[string]bool{strings.Repeat("a", 1023): false, strings.Repeat("a", 1024): true, `\u0000`: true} {
		if got := refusalOf(t, p, `{"s":"`+text+`"}`); (got != "") != refused {
			t.Errorf("%.10s (%d bytes): got %q", text, len(text), got)
		}
	}
}

func TestHugeLoopIsStoppedAndDenies(t *testing.T) {
	const n = 50_000
	args := fmt.Sprintf(`{"v":%s,"w":%s,"s":%q}`, listOf(`"a"`, n), listOf(`"b"`, n), strings.Repeat("b", 10*n))
	// Each is false if run to its end, so a bound that was absorbed would allow.
	const search = "args.v.exists(x, x in args.w)"
	for _, when := range []string{
		"args.v.exists(x, args.w.exists(y, x == y))",
		"args.v.exists(x, args.s.contains(x))",
		"args.v.exists(x, size(args.s) == 0)",
		"args.v.exists(x, args.s.lowerAscii() == x)",
		search, search + " && false", "!(" + search + " || true)", "[" + search + "].size() == 0", "[1].exists(z, " + search + " && false)",
	} {
		t.Run(when, func(t *testing.T) { checkFailureDenies(t, judge(t, denyWhen(t, when), args), "too many steps") })
	}
}

func TestBoundSparesOrdinaryWorkEveryTime(t *testing.T) {
	p := denyWhen(t, "args.v.exists(x, x in args.w) || args.s.matches('(?i)drop +table') || args.s.contains('truncate table')")
	args := fmt.Sprintf(`{"v":%s,"w":%s,"s":%q}`, listOf("1", 10_000), listOf("2", 20), strings.Repeat("b", 1<<20))
	d := draft(t, p, request(args))
	for range 8 {
		if got := d.Judge(policy.Situation{}); got.Outcome != policy.Allow {
			t.Fatalf("got %+v", got)
		}
	}
}
