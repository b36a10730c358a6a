package policy_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/policy"
)

const spendArgs = "properties: {n: {type: integer}, rate: {type: number}, to: {type: string}, kind: {enum: [a, b], default: a}}"

func withLimits(limits ...string) string {
	return "limits:\n  - " + strings.Join(limits, "\n  - ") + "\n"
}

func capOf(keys string) string { return "{name: cap, sum: args.n, window: 1h, max: 10, " + keys + "}" }

func judgeAfter(t failer, text string, n int, used int64) policy.Verdict {
	t.Helper()
	history := policy.History{Used: map[string]int64{"cap": used, "l0": used, "l1": used}}
	return draft(t, parse(t, text), request(fmt.Sprintf(`{"n":%d}`, n))).Judge(policy.Situation{Now: noon, History: history})
}

func TestAnAllowRuleHoldsOnlyWithinItsLimit(t *testing.T) {
	const allow = "{name: small, when: args.n < 8, then: allow}"
	for _, c := range []struct {
		name, tier, limit string
		n                 int
		used              int64
		want              string
	}{
		{"up to the maximum", "change", "per: [agent, args.kind]", 5, 5, "allow change [] [rule:small]"},
		{"one past it", "change", "per: [agent]", 5, 6, "review change [support] [limit:cap]"},
		{"past one that denies", "change", "over: deny", 5, 6, "deny change [] [limit:cap]"},
		{"past one that raises", "change", "tier: commit, reviewers: [finance]", 5, 6, "review commit [finance support] [limit:cap tier]"},
		{"where the limit does not apply", "change", "when: args.n > 6", 5, 0, "review change [support] [tier]"},
		{"at commit", "commit", "counts: all", 1, 0, "review commit [support support] [tier]"},
		{"reviewed anyway", "change", "counts: unreviewed, over: deny", 9, 9, "review change [support] [tier]"},
		{"a negative amount", "change", "counts: all", -1, 0, "deny change [] [expression_failed:cap]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := gist(judgeAfter(t, withAction(c.tier, spendArgs)+withRules(allow)+withLimits(capOf(c.limit)), c.n, c.used)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestALimitThatCannotWorkFailsToLoad(t *testing.T) {
	for limit, want := range map[string]string{
		capOf("per: [session]"):                            "needs an enforced limit",
		capOf("per: [agent, args.to]"):                     "needs an enforced limit",
		capOf("shadow: true"):                              "needs an enforced limit",
		capOf("actions: [other]"):                          "matches no action",
		capOf("over: allow"):                               `unknown decision "allow"`,
		capOf("when: history.new_counterparty"):            "has no `counterparty`",
		"{name: cap, sum: args.rate, window: 1h, max: 10}": "must be a whole number",
		"{name: cap, max: 10}":                             "window",
	} {
		text := withAction("change", spendArgs) + withRules("{name: all, then: allow}") + withLimits(limit)
		if _, err := policy.Parse("policy.yaml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", limit, err, want)
		}
	}
}

func TestAShadowRecordsWhatItWouldHaveChanged(t *testing.T) {
	text := withAction("change", spendArgs) + withRules("{name: trial, then: allow, shadow: true}") + withLimits(capOf("counts: unreviewed, shadow: true"))
	for used, want := range map[int64]policy.Outcome{0: policy.Allow, 10: policy.Review} {
		v := judgeAfter(t, text, 1, used)
		if v.Outcome != policy.Review || v.Shadows[0].Rule != "trial" || v.Shadows[0].Outcome != want || v.Charges[0].Counted != (want == policy.Allow) {
			t.Errorf("with %d used: got %+v, want a shadow that says %s", used, v, want)
		}
	}
}

// scenario is a random policy, and a proposal to judge by it.
type scenario struct {
	tier          string
	rules, limits []string
	n             int
	used          int64
}

var (
	anyCondition = rapid.SampledFrom([]string{"true", "args.n > 0", "args.n > 2", "args.n == 1", "6 / args.n > 2"})
	anyStricter  = rapid.SampledFrom([]string{"deny", "review", "review, tier: commit", "review, tier: change, reviewers: [finance]"})
	anyEffect    = rapid.OneOf(rapid.Just("allow"), anyStricter)
	anyLimit     = rapid.SampledFrom([]string{"over: deny", "over: deny, counts: unreviewed", "counts: unreviewed", "tier: commit"})
)

func drawRule(t *rapid.T, name string, effect *rapid.Generator[string]) string {
	return fmt.Sprintf("{name: %s, when: %s, then: %s}", name, anyCondition.Draw(t, "when"), effect.Draw(t, "then"))
}

func drawLimit(t *rapid.T, name string) string {
	return fmt.Sprintf("{name: %s, when: %s, sum: args.n, window: 1h, max: 4, %s}", name, anyCondition.Draw(t, "when"), anyLimit.Draw(t, "limit"))
}

func drawScenario(t *rapid.T) scenario {
	sc := scenario{
		tier: rapid.SampledFrom([]string{"prepare", "change", "commit"}).Draw(t, "tier"), limits: []string{drawLimit(t, "l0"), drawLimit(t, "l1")},
		n: rapid.IntRange(0, 3).Draw(t, "n"), used: rapid.Int64Range(0, 4).Draw(t, "used"),
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "rules") {
		sc.rules = append(sc.rules, drawRule(t, fmt.Sprint("r", i), anyEffect))
	}
	return sc
}

func (sc scenario) text() string {
	return withAction(sc.tier, spendArgs) + withRules(sc.rules...) + withLimits(sc.limits...)
}

func (sc scenario) verdict(t failer) policy.Verdict { return judgeAfter(t, sc.text(), sc.n, sc.used) }

func TestTheOrderOfRulesAndLimitsNeverMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc := drawScenario(t)
		written := sc.verdict(t)
		sc.rules, sc.limits = rapid.Permutation(sc.rules).Draw(t, "rule order"), rapid.Permutation(sc.limits).Draw(t, "limit order")
		if shuffled := sc.verdict(t); !reflect.DeepEqual(written, shuffled) {
			t.Fatalf("got %+v, and then %+v", written, shuffled)
		}
	})
}

func TestAddingAReviewOrDenyRuleNeverLoosensAVerdict(t *testing.T) {
	strictness := map[policy.Outcome]int{policy.Allow: 0, policy.Review: 1, policy.Deny: 2}
	rapid.Check(t, func(t *rapid.T) {
		sc := drawScenario(t)
		before := sc.verdict(t)
		sc.rules = append(sc.rules, drawRule(t, "added", anyStricter))
		after := sc.verdict(t)
		if strictness[after.Outcome] < strictness[before.Outcome] || (after.Outcome != policy.Deny && (len(after.Seats) < len(before.Seats) || before.Tier.Above(after.Tier))) {
			t.Fatalf("%s became %s", gist(before), gist(after))
		}
	})
}

func TestAShadowChangesNeitherTheVerdictNorTheVersion(t *testing.T) {
	inShadow := func(entry string) string { return strings.TrimSuffix(entry, "}") + ", shadow: true}" }
	rapid.Check(t, func(t *rapid.T) {
		sc := drawScenario(t)
		told := func() string {
			v := sc.verdict(t)
			return gist(v) + v.Usage() + draft(t, parse(t, sc.text()), request("{}")).Intent.Version
		}
		before := told()
		sc.rules, sc.limits = append(sc.rules, inShadow(drawRule(t, "added", anyEffect))), append(sc.limits, inShadow(drawLimit(t, "cap")))
		if after := told(); after != before {
			t.Fatalf("%s became %s", before, after)
		}
	})
}

func TestAnErrorNeverAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc := drawScenario(t)
		if broken := rapid.SampledFrom([]string{"", "when: args.to == 'x'", "sum: size(args.to)", "per: [args.to + 'x']"}).Draw(t, "broken"); broken == "" {
			sc.rules = append(sc.rules, "{name: broken, when: args.to == 'x', then: "+anyEffect.Draw(t, "then")+"}")
		} else {
			sc.limits = append(sc.limits, "{name: broken, window: 1h, max: 9, "+broken+"}")
		}
		if v := sc.verdict(t); v.Outcome != policy.Deny {
			t.Fatalf("got %s", gist(v))
		}
	})
}

func TestACoolDownShowsNothingThatWasASecret(t *testing.T) {
	rejected := policy.Rejection{ID: "earlier", Args: []byte(`{"token":"open-sesame"}`), Secrets: policy.Secrets{"token"}}
	d := draft(t, parse(t, withAction("prepare", spendArgs)), request(`{"n":1}`))
	got := d.Judge(policy.Situation{History: policy.History{Rejections: []policy.Rejection{rejected}}}).Explain()
	if strings.Contains(got, "open-sesame") || !strings.Contains(got, "n from nothing to 1") {
		t.Errorf("got %q", got)
	}
}
