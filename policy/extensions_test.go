package policy_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestListMathAndSetFunctions(t *testing.T) {
	const args = `{"i":2,"s":"abc","v":[3,1,2,1],"w":{"none":[],"mixed":[1,2.5],"exact":[9007199254740993,2],` +
		`"rows":[{"n":2,"tags":["b"]},{"n":1,"tags":["a","b"]}]}}`
	for _, when := range []string{
		"args.v.sum() == 7 && type(args.v.sum()) == int && args.w.rows.map(r, r.n).sum() + 1 == 4",
		"args.w.none.sum() + 1 == 1 && [].sum() == 0 && [1.5].filter(x, false).sum() + 0.5 == 0.5",
		"args.w.mixed.sum() == 3.5 && [0.5, 0.25].sum() == 0.75 && string(args.w.exact.sum()) == '9007199254740995'",
		"args.v.sort() == [1, 1, 2, 3] && args.w.rows.sortBy(r, r.n)[0].n == 1 && args.w.none.sort() == []",
		"args.v.distinct() == [3, 1, 2] && args.v.slice(1, 3) == [1, 2] && lists.range(args.i) == [0, 1]",
		"args.v.reverse() == [1, 2, 1, 3] && args.s.reverse() == 'cba'",
		"args.w.rows.map(r, r.tags).flatten() == ['b', 'a', 'b'] && [[args.v]].flatten(2) == args.v",
		"args.v.flatten() == args.v && args.w.none.flatten() == []",
		"math.greatest(args.v) == 3 && math.least(args.w.mixed) == 1 && math.least(args.i, 5) == 2",
		"math.greatest(1, args.i, 1.5) == 2 && math.abs(-args.i) == 2 && math.ceil(1.2) == 2.0",
		"sets.contains(args.v, [1, 3]) && !sets.intersects(args.v, [9]) && sets.equivalent(args.v, [1, 2, 3])",
		"args.v.hasAll([1]) && args.v.hasAny([9, 1]) && !args.v.hasOnly([1]) && args.v.hasExactly([1, 2, 3])",
		"args.v.exists(i, x, i == 0 && x == 3) && args.v.transformList(i, x, i * x) == [0, 1, 4, 3]",
		"{'a': 1}.transformMap(k, x, x + 1) == {'a': 2} && ['a'].transformMapEntry(i, x, {x: i}) == {'a': 0}",
		"cel.bind(total, args.v.sum(), total * total) == 49",
	} {
		if got := judge(t, denyWhen(t, when), args); got.Codes()[0] != "rule:r" {
			t.Errorf("%s does not hold: %s", when, got.Explain())
		}
	}
}

func TestListFunctionsFailRatherThanGuess(t *testing.T) {
	for _, test := range []struct{ when, list, want string }{
		{"args.v.sum() > 0", "[9223372036854775807,1]", "overflow"},
		{"args.v.sum() > 0", "[-9223372036854775807,-2]", "overflow"},
		{"args.v.sum() > 0", "[1,1e30]", "too large"},
		{"args.v.sum() > 0", "[0.5,9007199254740993]", "too large"},
		{"args.v.sum() > 0", `[1,"2"]`, "holds a string"},
		{"args.v.sum() > 0", `[1,null]`, "holds a null"},
		{"args.v.sum() > 0", `["1"]`, "no such overload"},
		{"args.v.sum() > 0", `{"a":1}`, "no such overload"},
		{"args.v.sort() == []", "[2e30,1e30]", "too large"},
		{"args.v.sortBy(x, x) == []", "[2e30,1e30]", "too large"},
		{"args.v.sort() == []", "[1,1e30]", "the same type"},
		{"args.v.sort() == []", "1", "no such overload"},
		{"args.v.flatten() == []", "1", "no such overload"},
		{"math.greatest(args.v) > 0", "[1,1e30]", "no such overload"},
		{"sets.contains(args.v, [1])", "1", "no such overload"},
	} {
		checkFailureDenies(t, judge(t, denyWhen(t, test.when), `{"v":`+test.list+`}`), test.want)
	}
}

func TestListFunctionsAreBounded(t *testing.T) {
	v := func(value string) string { return `{"v":` + value + `}` }
	var (
		ones    = v(listOf("1", 500_000))
		numbers = v("[" + numbered("%d", 150_000) + "]")
		few     = v("[" + numbered("%d", 2000) + "]")
		objects = v("[" + numbered(`{"a":%d}`, 70_000) + "]")
		copies  = fmt.Sprintf(`{"s":%q,"v":[%s]}`, strings.Repeat("a", megabyte-20_000), numbered("%d", 2000))
		doubled = "[args.v]" + strings.Repeat(".map(l, l + l)", 45) + "[0]"
	)
	var cases []boundCase
	for _, test := range []struct {
		value, args, want string
		megabytes         uint64
	}{
		{"args.v.sum()", ones, "", 150},
		{"args.v.sort()", v("[" + numbered("%d", 50_000) + "]"), "", 60},
		{"args.v.distinct()", few, "", 100},
		{"sets.contains(args.v, args.v)", few, "", 100},
		{"lists.range(args.v)", v("9223372036854775807"), oneTooCostly, 1},
		{"args.v.map(x, lists.range(1000000))", few, oneTooCostly, 20},
		{"args.v.map(x, args.v.sum())", numbers, oneTooCostly, 200},
		{"args.v.map(x, math.greatest(args.v))", numbers, oneTooCostly, 200},
		{"args.v.map(x, math.least(args.v))", numbers, oneTooCostly, 200},
		{"args.v.map(x, args.v.reverse())", numbers, oneTooCostly, 100},
		{"args.v.map(x, args.s.reverse())", copies, oneTooCostly, 100},
		{"args.v.map(x, args.v.slice(1, 150000))", numbers, oneTooCostly, 100},
		{"args.v.map(x, args.v).flatten()", numbers, oneTooCostly, 120},
		{"[args.v.map(x, args.v)].flatten(9223372036854775807)", numbers, oneTooCostly, 120},
		{"args.v.sort()", ones, oneTooCostly, 150},
		{"args.v.sortBy(x, args.s)", copies, oneTooCostly, 20},
		{"args.v.distinct()", numbers, oneTooCostly, 60},
		{"args.v.distinct()", objects, oneTooCostly, 300},
		{"args.v.map(x, args.s).distinct()", copies, oneTooCostly, 20},
		{"args.v.map(x, args.v).distinct()", few, oneTooCostly, 200},
		{"sets.contains(args.v, args.v)", numbers, oneTooCostly, 60},
		{"sets.intersects(args.v, args.v)", numbers, oneTooCostly, 60},
		{"sets.equivalent(args.v, args.v)", numbers, oneTooCostly, 60},
		{"args.v.hasAll(args.v)", numbers, oneTooCostly, 60},
		{"args.v.hasAny(args.v)", numbers, oneTooCostly, 60},
		{"args.v.hasOnly(args.v)", numbers, oneTooCostly, 60},
		{"args.v.hasExactly(args.v)", numbers, oneTooCostly, 60},
		{"args.v.map(x, args.v.transformMap(i, y, y))", few, oneTooCostly, 60},
		{"args.v.map(x, [1].transformMapEntry(i, y, {args.s: y}))", copies, oneTooCostly, 20},
		{"args.v.exists(i, x, args.v.exists(j, y, i + j < 0))", few, oneTooCostly, 150},
		{doubled + ".sum()", few, oneTooCostly, 10},
		{doubled + ".distinct()", few, oneTooCostly, 10},
	} {
		rule := fmt.Sprintf("{name: r, when: %q, then: deny}", "size(["+test.value+"]) == 0")
		text := withAction("observe", anything) + withRules(rule)
		cases = append(cases, boundCase{fmt.Sprintf("%.50s", test.value), text, test.args, test.want, test.megabytes})
	}
	checkBounds(t, cases)
}
