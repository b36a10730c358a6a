package policy_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

const megabyte = 1 << 20

// capAllocation fails the test if the work allocates more than that many megabytes, garbage included.
func capAllocation(t *testing.T, megabytes uint64, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	got := (after.TotalAlloc - before.TotalAlloc) / megabyte
	t.Logf("allocated %d MB", got)
	if got > megabytes {
		t.Errorf("allocated %d MB, want at most %d", got, megabytes)
	}
}

// outcomeOf returns why the arguments are refused or denied, or "" if they are neither.
func outcomeOf(t *testing.T, p *policy.Policy, args string) string {
	t.Helper()
	d, err := p.Draft(t.Context(), request(args))
	if err != nil {
		return complaint(t, err)
	}
	if verdict := d.Judge(policy.Situation{Now: noon}); verdict.Outcome == policy.Deny {
		return verdict.Explain()
	}
	return ""
}

// boundCase is a request, what its refusal or denial says, and the megabytes that it may allocate.
type boundCase struct {
	name, policy, args, want string
	megabytes                uint64
}

func checkBounds(t *testing.T, cases []boundCase) {
	t.Helper()
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			p := parse(t, test.policy)
			capAllocation(t, test.megabytes, func() {
				if got := outcomeOf(t, p, test.args); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
					t.Errorf("got %.300q, want %q", got, test.want)
				}
			})
		})
	}
}

func nest(open, core, closing string, depth int) string {
	return strings.Repeat(open, depth) + core + strings.Repeat(closing, depth)
}

// numbered joins n items, each made from its position.
func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

// bracketings returns every list of n lists, however they nest, without its outer brackets.
func bracketings(n int) []string {
	if n == 0 {
		return []string{""}
	}
	var all []string
	for inside := range n {
		for _, first := range bracketings(inside) {
			for _, rest := range bracketings(n - 1 - inside) {
				all = append(all, strings.TrimSuffix("["+first+"],"+rest, ","))
			}
		}
	}
	return all
}

// filterSchema has the argument v, an and/or filter. Both of its operators describe the same list.
func filterSchema(combine string) string {
	const (
		operands = "of: {type: array, items: {$ref: '#/$defs/filter'}}"
		and      = "{required: [op], properties: {op: {const: and}, " + operands + "}}"
		or       = "{required: [op], properties: {op: {const: or}, " + operands + "}}"
		leaf     = "{required: [field], properties: {field: {type: string}}}"
	)
	filter := strings.NewReplacer("AND", and, "OR", or, "LEAF", leaf).Replace(combine)
	return withAction("observe", "properties: {v: {$ref: '#/$defs/filter'}}, $defs: {filter: "+filter+"}")
}

func TestRecursiveSchemasCostNoMoreForEachLevel(t *testing.T) {
	filter := func(leaf string) string { return `{"v":` + nest(`{"op":"or","of":[`, leaf, `]}`, 30) + `}` }
	for name, combine := range map[string]string{
		"oneOf": "{oneOf: [AND, OR, LEAF]}",
		"anyOf": "{anyOf: [AND, OR, LEAF]}",
		"allOf": "{allOf: [{anyOf: [OR, LEAF]}, {anyOf: [OR, LEAF]}]}",
		"if":    "{if: OR, then: OR, else: LEAF}",
		"not":   "{not: {not: {anyOf: [OR, LEAF]}}, anyOf: [OR, LEAF]}",
	} {
		checkBounds(t, []boundCase{
			{name + " valid", filterSchema(combine), filter(`{"field":"a"}`), "", 4},
			{name + " invalid", filterSchema(combine), filter(`{"field":1}`), "args.v", 4},
		})
	}
}

func TestValidationIsBounded(t *testing.T) {
	of := func(schema string) string { return withAction("observe", "properties: {v: "+schema+"}") }
	v := func(value string) string { return `{"v":` + value + `}` }
	const tooManySteps = "steps to check against the schema (the limit is 500000, plus 2 for each byte)"
	ones, names := v(listOf("1", 500_000)), v("{"+numbered(`"%d":1`, 90_000)+"}")
	const embedded = "{contentMediaType: application/json, contentSchema: {minimum: 1}}"
	checkBounds(t, []boundCase{
		{"right type", of("{items: {type: integer}}"), ones, "", 560},
		{"wrong type", of("{items: {type: string}}"), ones, "args.v[0] must be of type string", 100},
		{"wrong type in lists", of("{items: {items: {type: string}}}"), v(listOf(listOf("1", 20), 24_000)), "args.v[0][0]", 80},
		{"nothing contained", of("{contains: {type: string}}"), ones, "(contains)", 730},
		{"unevaluated items", of("{unevaluatedItems: false}"), ones, "args.v[", 350},
		{"unknown names", of("{type: object}"), names, "args.v.0" + unknown, 140},
		{"unevaluated names", of("{allOf: [{}]}"), names, unknown, 180},
		{"bad names", of("{propertyNames: {maxLength: 0}}"), names, "(propertyNames)", 190},
		{"wide filter", filterSchema("{oneOf: [AND, OR, LEAF]}"), v(`{"op":"or","of":` + listOf(`{"field":"abc"}`, 60_000) + `}`), "", 1030},
		{"many branches", of("{items: {anyOf: [" + numbered("{const: a%d}", 200) + ", {}]}}"), v("[" + numbered("%d", 100_000) + "]"), tooManySteps, 1410},
		{"long enum", of("{items: {enum: [" + numbered("%d", 5000) + "]}}"), v("[" + numbered("%d", 5000) + "]"), tooManySteps, 20},
		{"unique numbers", of("{uniqueItems: true}"), v("[" + numbered("%d", 150_000) + "]"), "", 250},
		{"unique lists", of("{uniqueItems: true}"), v("[[" + strings.Join(bracketings(9), "],[") + "]]"), "", 30},
		{"one number, two spellings", of("{uniqueItems: true}"), v("[1e21,1000000000000000000000]"), "items at 0 and 1 are equal", 1},
		{"long numbers", of("{items: {multipleOf: 1e-300}}"), v(listOf("1e308", 20_000)), "", 240},
		{"wide pattern", of("{pattern: '[a-z]{1000}!'}"), v(`"` + strings.Repeat("a", megabyte) + `"`), tooManySteps, 20},
		{"anchored pattern", of("{pattern: '^.*(a{1,500}b?)+$'}"), v(`"` + strings.Repeat("a", megabyte) + `"`), tooManySteps, 20},
		{"plain pattern", of("{pattern: '^[A-Za-z0-9+/]*={0,2}$'}"), v(`"` + strings.Repeat("a", megabyte) + `"`), "", 20},
		{"repeating regex", of("{format: regex}"), v(`"` + strings.Repeat("a{1000}", 3000) + `"`), "", 20},
		{"regex of classes", of("{format: regex}"), v(`"` + strings.Repeat(`\\pL`, 250_000) + `"`), tooManySteps, 20},
		{"regex of folded ranges", of("{format: regex}"), v(`"(?i)` + strings.Repeat(`[b-\\x{1e000}]`, 5000) + `"`), tooManySteps, 20},
		{"embedded number", of(embedded), v(`"1e999999999"`), "(contentMediaType)", 1},
		{"embedded JSON", of(embedded), v(`" 1.0"`), "", 1},
		{"defaults", of("{items: {properties: {a: {default: " + strings.Repeat("a", 2000) + "}}}}"), v(listOf("{}", 90_000)), "more than 1048576 bytes", 40},
		{"many objects", of("{}"), v(listOf("{}", 340_000)), "more than 100000 objects and lists", 20},
		{"many objects by default", of("{items: {properties: {a: {default: []}}}}"), v(listOf("{}", 60_000)), "more than 100000 objects and lists", 60},
		{"brackets in a text", of("{}"), v(`"` + strings.Repeat("{", megabyte) + `"`), "", 20},
	})
}

const (
	oneTooCostly  = "the limit is 5000000 for one expression"
	allTooCostly  = "the limit is 20000000 for all expressions of a proposal"
	tooMuchOutput = "the limit is 1048576 bytes, plus 8 for each byte of input"
)

func TestExpressionsAreBounded(t *testing.T) {
	when := func(condition string) string {
		return withAction("observe", anything) + withRules(fmt.Sprintf("{name: r, when: %q, then: deny}", condition))
	}
	rules := func(condition string, n int) string {
		return withAction("observe", anything) + "rules: [" + numbered(`{name: r%d, then: deny, when: "`+condition+`"}`, n) + "]"
	}
	with := func(key string) string { return withAction("prepare", anything, key) }
	text := strings.Repeat("a", 400_000)
	texts := fmt.Sprintf(`{"s":%q,"v":%q,"w":%q}`, text, text[:100_000]+"b", text[:100_000])
	list := fmt.Sprintf(`{"s":%q,"v":%s,"w":{"a":1}}`, text, listOf(`"a"`, 50_000))
	pair := func(n int) string { return fmt.Sprintf(`{"v":%s,"w":%s}`, listOf("1", n), listOf("2", n)) }
	pattern := func(p string, n int) string { return fmt.Sprintf(`{"s":"a","v":%q}`, strings.Repeat(p, n)) }
	const quadratic, square = "args.v.exists(x, args.w.exists(y, x == y))", "args.v.map(x, args.v)"
	checkBounds(t, []boundCase{
		{"search of 1,500", when("args.v.exists(x, x in args.w)"), pair(1500), "", 20},
		{"search of 2,000", when("args.v.exists(x, x in args.w)"), pair(2000), "", 20},
		{"loops of 700", when(quadratic), pair(700), "", 100},
		{"loops of 1,500", when(quadratic), pair(1500), oneTooCostly, 90},
		{"many rules", rules(quadratic, 100), pair(600), allTooCostly, 300},
		{"many rules on a text", rules("args.s.lowerAscii().contains('drop table')", 50), texts, "", 160},
		{"many comparisons", rules("args.v == args.w", 1000), pair(200_000), allTooCostly, 90},
		{"replace", when("args.s.replace('a', args.w) == ''"), texts, oneTooCostly, 20},
		{"replace once", when("args.s.replace('a', args.w, 1) == ''"), texts, "", 20},
		{"indexOf", when("args.s.indexOf(args.v) > 0"), texts, oneTooCostly, 20},
		{"lastIndexOf", when("args.s.lastIndexOf(args.v) > 0"), texts, oneTooCostly, 20},
		{"join", when("args.v.join(args.s) == ''"), list, oneTooCostly, 30},
		{"join of copies", when("args.v.map(x, args.s).join() == ''"), list, oneTooCostly, 40},
		{"format", when("'%s'.format([" + square + "]) == ''"), list, oneTooCostly, 130},
		{"split", when("args.v.map(x, args.s.split('')).size() == 0"), list, oneTooCostly, 60},
		{"concatenation", when("args.v.map(x, args.s + x).size() == 0"), list, oneTooCostly, 50},
		{"equality", when(square + " != " + square), list, oneTooCostly, 480},
		{"membership", when("!(" + square + " in [" + square + "])"), list, oneTooCostly, 200},
		{"long key", when("args.v.exists(x, args.w[args.s] == 2)"), list, oneTooCostly, 30},
		{"repeating pattern", when("args.s.matches(args.v)"), pattern("a{1000}", 3000), oneTooCostly, 20},
		{"pattern of classes", when("args.s.matches(args.v)"), pattern(`\pL`, 200_000), oneTooCostly, 20},
		{"wide pattern", when("args.s.matches('[a-z]{1000}!')"), texts, oneTooCostly, 20},
		{"summary", with(`summary: "{{ args.v.map(x, args.s) }}"`), list, tooMuchOutput, 50},
		{"body", with(`execute: {executor: shop, json: {a: "` + square + `"}}`), list, tooMuchOutput, 80},
		{"body in proportion", with(`execute: {executor: shop, json: {a: "args.v.map(x, {'id': x})"}}`), list, "", 130},
		{"form", with(`execute: {executor: shop, form: {a: args.v}}`), fmt.Sprintf(`{"v":{%q:%s}}`, text, listOf("1", 50_000)), tooMuchOutput, 70},
	})
}

func TestPrepaidCallsKeepTheirMeaning(t *testing.T) {
	const args = `{"i":1,"s":"a,b,a","v":["a","b"],"w":{"a":1,"p":"^a,","n":null}}`
	for _, when := range []string{
		"args.s.replace('a', 'c') == 'c,b,c' && args.s.replace('a', 'c', 1) == 'c,b,a'",
		"args.s.split(',').size() == 3 && args.s.split(',', 2)[args.i] == 'b,a'",
		"args.v.join() == 'ab' && args.v.join('-') == 'a-b'",
		"args.s.indexOf('a') == 0 && args.s.indexOf('a', 1) == 4 && args.s.lastIndexOf('a') == 4",
		"'%s %d'.format([args.v[0], args.i]) == 'a 1'",
		"args.s.matches(args.w.p) && matches(args.s, args.w.p) && !args.s.matches('^b')",
		"args.v[0] in args.w && args.v[1] in args.v && !(args.v in args.v) && args.v[0] in ['a']",
		"args.w[args.v[0]] == args.i && args.w[?args.s].orValue(2) != args.i && {args.s: 1}[args.s] == 1",
		"args.w[args.i == 1 ? 'a' : 'p'] == 1 && args.w.n != args.v && args.v == args.v",
		"args.w.missing == args.v || true",
	} {
		if got := judge(t, denyWhen(t, when), args); got.Codes()[0] != "rule:r" {
			t.Errorf("%s does not hold: %s", when, got.Explain())
		}
	}
	for _, when := range []string{
		"args.w.a.matches('a')", "args.w.a.matches(args.s)", "args.s.matches(args.w.a)", "args.s in args.w.a",
		"args.w.a.join() == ''", "args.w.a.split(',') == []", "args.s.replace(args.w.a, '') == ''",
	} {
		checkFailureDenies(t, judge(t, denyWhen(t, when), args), "no such overload")
	}
}

func TestWhatATargetReturnsIsBoundedToo(t *testing.T) {
	p := parse(t, withAction("observe", anything, `execute: {executor: shop, returns: "result.map(x, result)"}`))
	d := draft(t, p, request(`{}`))
	capAllocation(t, 40, func() {
		if _, err := d.Returned([]byte(listOf("1", 50_000)), true); err == nil || !strings.Contains(err.Error(), tooMuchOutput) {
			t.Errorf("got %v", err)
		}
	})
	if got, err := d.Returned([]byte("[1]"), true); string(got) != "[[1]]" {
		t.Errorf("the next reply gives %s and %v", got, err)
	}
}

func TestAHugeNumberFromATargetIsNotWrittenOut(t *testing.T) {
	d := draft(t, parse(t, withAction("observe", anything, `execute: {executor: shop, returns: "size(result)"}`)), request(`{}`))
	for _, number := range []string{"1e999999", "1e999999999", strings.Repeat("7", 10_000)} {
		capAllocation(t, 16, func() {
			if got, err := d.Returned([]byte(listOf(number, 100)), true); string(got) != "100" {
				t.Errorf("%.20s gives %s and %v", number, got, err)
			}
		})
	}
}

func TestHostileArgumentsAreWalkedOnce(t *testing.T) {
	const recursive = "additionalProperties: true, properties: {a: {$ref: '#'}, b: {$ref: '#'}, f: {contentEncoding: base64}}"
	p := parse(t, withAction("prepare", recursive, "secret: [v.k]", "execute: {executor: shop, json: args}"))
	files := `{"f":""}`
	for range 15 {
		files = `{"a":` + files + `,"b":` + files + `}`
	}
	for name, args := range map[string]string{
		"deep":    `{"v":` + listOf(nest(`{"":`, "1", "}", 60), 1600) + `}`,
		"wide":    `{"v":{` + numbered(`"%d":1`, 90_000) + `}}`,
		"tiny":    `{"v":` + listOf("1", 500_000) + `}`,
		"huge":    `{"v":` + listOf("1e308", 50_000) + `}`,
		"secrets": `{"v":[` + numbered(`{"k":"%d"}`, 70_000) + `]}`,
		"files":   files,
	} {
		t.Run(name, func(t *testing.T) {
			capAllocation(t, 500, func() {
				d := draft(t, p, request(args))
				freeze(t, d.Intent)
				d.Wording.Secrets.Mask(d.Intent.Args)
				d.Wording.ShownPath(d.Intent)
			})
		})
	}
}

// leavingContext ends once it has been asked that many times.
type leavingContext struct {
	context.Context
	asksLeft int
}

func (c *leavingContext) Err() error {
	c.asksLeft--
	if c.asksLeft < 0 {
		return context.Canceled
	}
	return nil
}

func TestWorkStopsWhenTheContextEnds(t *testing.T) {
	const loops = "args.v.exists(x, args.v.exists(y, x + y == 0))"
	args := `{"v":[` + numbered("1%d", 2000) + `]}`
	leaving := func() context.Context { return &leavingContext{t.Context(), 100} }
	for name, text := range map[string]string{
		"validation": withAction("observe", "properties: {v: {items: {anyOf: ["+numbered("{const: a%d}", 200)+", {}]}}}"),
		"template":   withAction("observe", anything, `summary: "{{ `+loops+` }}"`),
	} {
		t.Run(name, func(t *testing.T) {
			p := parse(t, text)
			capAllocation(t, 8, func() {
				if _, err := p.Draft(leaving(), request(args)); !errors.Is(err, context.Canceled) {
					t.Errorf("drafting gives %v", err)
				}
				intent := policy.Intent{Agent: "bot", Action: "act", Args: []byte(args)}
				if _, err := p.Redraft(leaving(), "0123456789", intent, ""); !errors.Is(err, context.Canceled) {
					t.Errorf("drafting again gives %v", err)
				}
			})
			if _, err := p.Draft(t.Context(), request(`{"v":[1]}`)); err != nil {
				t.Errorf("the next request gives %v", err)
			}
		})
	}

}

func TestADraftOutlivesItsContext(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	d, err := denyWhen(t, "args.v.exists(x, x == 0)").Draft(ctx, request(`{"v":[1,2,3]}`))
	if err != nil {
		t.Fatal(err)
	}
	leave()
	if verdict := d.Judge(policy.Situation{}); verdict.Outcome == policy.Deny {
		t.Errorf("the verdict is %+v", verdict)
	}
}
