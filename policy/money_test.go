package policy_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

const (
	paymentSchema = `properties: {cents: {type: integer}, n: {type: integer}, pin: {type: integer}, unit: {type: string},
      only: {enum: [EUR]}, items: {type: array, items: {type: object, properties: {price: {type: integer}, unit: {type: string}}}}}`
	paymentFacts = `facts: {order: {executor: shop, path: /o, keep: [paid, fees, yen, count], money: [paid, fees], currency: usd},
      abroad: {executor: shop, path: /a, keep: [paid], money: [paid], currency: JPY}}`
	payment   = `{"cents":1250,"n":3,"unit":"USD","only":"EUR","items":[{"price":100,"unit":"USD"},{"price":250,"unit":"EUR"}]}`
	paidSoFar = `{"abroad":{"paid":900},"order":{"count":2,"fees":[5,10],"paid":5000}}`
)

func paymentPolicy(summary string, keys ...string) string {
	return withAction("change", paymentSchema, append(keys, paymentFacts, `summary: "`+summary+`"`)...)
}

func draftPayment(t *testing.T, text, args string) *policy.Draft {
	t.Helper()
	r := request(args)
	r.Facts = jsontext.Value(paidSoFar)
	return draft(t, parse(t, text), r)
}

func inMoney(value jsontext.Value, readings policy.Readings) string {
	return readings.Rewrite(value, func(money, _ string) string { return money })
}

func TestWhatASummaryDeclaresToBeMoney(t *testing.T) {
	for summary, want := range map[string]string{
		"money(args.cents, args.unit)":                           `"cents":$12.50`,
		"'Pay ' + money(args.cents, 'jpy')":                      `"cents":¥1,250`,
		"money(args.cents, has(args.only) ? args.only : 'USD')":  `"cents":€12.50`,
		"has(args.cents) ? money(args.cents, 'USD') : 'all'":     `"cents":$12.50`,
		"args.items.map(i, money(i.price, 'USD')).join(' and ')": `[{"price":$1.00,"unit":"USD"},{"price":$2.50,`,
		"args.items.map(i, money(i.price, i.unit))":              `[{"price":100,"unit":"USD"},{"price":250,`,
		"args.n > 5 ? money(args.cents, 'USD') : 'points'":       `"cents":1250`,
		"money(args.cents * 100, 'USD')":                         `"cents":1250`,
	} {
		d := draftPayment(t, paymentPolicy("{{ "+summary+" }}"), payment)
		if got := inMoney(d.Intent.Args, d.Wording.Readings.Within(nil, false)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s in it", summary, got, want)
		}
	}
}

func TestWhichExpressionsAreMoney(t *testing.T) {
	const summary = "{{ money(args.cents, args.unit) }} {{ args.items.map(i, money(i.price, 'USD')) }}"
	for after, want := range map[string]string{
		`args.cents`:                                 "$12.50",
		`facts.order.paid - args.cents`:              "$37.50",
		`"-args.cents + 50"`:                         "-$12.00",
		`args.n * args.cents * 2`:                    "$75.00",
		`"args.n > 1 ? args.cents : 0"`:              "$12.50",
		`"args.?cents.orValue(0)"`:                   "$12.50",
		`facts.order.fees`:                           "[$0.05,$0.10]",
		`"facts.order.fees[1]"`:                      "$0.10",
		`"args.items.map(i, i.price * args.n)"`:      "[$3.00,$7.50]",
		`"args.items.filter(i, i.price > 100)"`:      `[{"price":$2.50,"unit":"EUR"}]`,
		`facts.order`:                                `{"count":2,"fees":[$0.05,$0.10],"paid":$50.00}`,
		`{a: {b: facts.abroad.paid}, cents: args.n}`: `{"a":{"b":¥900},"cents":3}`,
		`"{'a': args.cents, 'b': args.n}"`:           `{"a":$12.50,"b":3}`,
		`[args.cents, args.n]`:                       "[1250,3]",
		`args.cents + args.n`:                        "1253",
		`args.cents + facts.abroad.paid`:             "2150",
		`args.cents * args.cents`:                    "1562500",
		`args.cents / 100`:                           "12",
		`size(facts.order.fees)`:                     "2",
		`"[args.n].map(args, args)"`:                 "[3]",
	} {
		diff := draftPayment(t, paymentPolicy(summary, "diff: {before: args.n, after: "+after+"}"), payment).Wording.Diff
		if got := inMoney(diff.After, diff.Readings.After); got != want || diff.Readings.Before != nil {
			t.Errorf("%s: got %s after %v, want %s", after, got, diff.Readings.Before, want)
		}
	}
}

func TestAConstantInADifferenceTakesTheOtherSidesCurrency(t *testing.T) {
	text := paymentPolicy("Close", "diff: {before: {paid: facts.order.paid, n: args.n}, after: {paid: 0, n: 0}}")
	diff := draftPayment(t, text, payment).Wording.Diff
	if got, want := inMoney(diff.After, diff.Readings.After), `{"n":0,"paid":$0.00}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALimitStatesATotalOnlyInOneCurrency(t *testing.T) {
	const (
		dollars = `It would exceed the limit "cap", which allows $20.00 per 1h. This request adds $12.50 to the $10.00 already used.`
		euros   = "adds €12.50 to the €10.00 already used"
		mixed   = "This request needs $12.50, and $10.00 is left. Other currencies count against it too, without conversion."
	)
	for _, c := range []struct{ currency, other, keys, want string }{
		{currency: "'USD'", want: dollars},
		{currency: "'USD'", other: "'usd'", want: dollars},
		{currency: "'USD'", other: "'EUR'", want: mixed},
		{currency: "'USD'", other: "'EUR'", keys: "per: [action]", want: dollars},
		{currency: "args.unit", want: mixed},
		{currency: "args.unit", keys: "per: [agent, args.unit]", want: dollars},
		{currency: "args.unit", other: "'EUR'", keys: "per: [args.unit]", want: mixed},
		{currency: "args.unit", keys: `when: "args.n > 0 && 'USD' == args.unit"`, want: dollars},
		{currency: "args.unit", keys: `when: "args.n > 0 || args.unit == 'USD'"`, want: mixed},
		{currency: "args.only", want: euros},
	} {
		text := paymentPolicy("{{ money(args.cents, "+c.currency+") }}") + `  other:
    {tier: change, resource: order/2, execute: {executor: shop}, schema: {type: object, ` + paymentSchema + `},
      summary: "{{ money(args.cents, ` + cmp.Or(c.other, c.currency) + `) }}"}
limits: [{name: cap, sum: args.cents, window: 1h, max: 2000, over: deny, ` + c.keys + "}]"
		past := policy.History{Used: map[string]int64{"cap": 1000}}
		got := draftPayment(t, text, payment).Judge(policy.Situation{Now: noon, History: past}).Explain()
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestACoolDownSaysWhatChangedInEachSidesCurrency(t *testing.T) {
	text := paymentPolicy("{{ money(args.cents, args.unit) }}")
	earlier := draftPayment(t, text, `{"cents":1000,"n":1,"unit":"JPY"}`)
	rejection := policy.Rejection{Args: earlier.Intent.Args, Readings: earlier.Wording.Readings}
	situation := policy.Situation{Now: noon, History: policy.History{Rejections: []policy.Rejection{rejection}}}
	got := draftPayment(t, text, `{"cents":2000,"n":2,"unit":"USD"}`).Judge(situation).Explain()
	if want := "Changed since: cents from ¥1,000 to $20.00; n from 1 to 2; unit"; !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestAFactThatQuotesASecretIsNotFormatted(t *testing.T) {
	text := paymentPolicy("Pay", "secret: [pin]", "diff: {before: facts.order.paid, after: 0}") +
		"limits: [{name: cap, sum: facts.order.paid, window: 1h, max: 9000}]"
	d := draftPayment(t, text, `{"pin":5000}`)
	wording, err := json.Marshal(d.Wording)
	if err != nil {
		t.Fatal(err)
	}
	diff := d.Wording.Diff
	shown := string(wording) + inMoney(diff.Before, diff.Readings.Before) + d.Judge(policy.Situation{Now: noon}).Usage()
	if strings.Contains(shown, "50.00") {
		t.Errorf("the secret is formatted in %s", shown)
	}
}

func TestAReadingThatWasStoredWithoutACurrencyIsKeptAsItIs(t *testing.T) {
	const stored = `{"path":["cents"],"text":"$12.50"}`
	var reading policy.Reading
	if err := json.Unmarshal([]byte(stored), &reading); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(reading); string(again) != stored || reading.Format("1250") != "$12.50" {
		t.Errorf("it is stored as %s, and reads as %s", again, reading.Format("1250"))
	}
}
