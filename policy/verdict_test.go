package policy_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/policy"
)

// gist puts a verdict in one line: outcome, tier, seats and reasons.
func gist(v policy.Verdict) string {
	return fmt.Sprint(v.Outcome, " ", v.Tier, " ", v.Seats, " ", v.Codes())
}

func TestTiers(t *testing.T) {
	for tier, want := range map[string]string{
		"observe":     "allow observe [] [tier]",
		"prepare":     "allow prepare [] [tier]",
		"communicate": "review communicate [support] [tier]",
		"change":      "review change [support] [tier]",
		"commit":      "review commit [support support] [tier]",
		"prohibited":  "deny prohibited [] [prohibited]",
	} {
		if got := gist(judge(t, parse(t, withAction(tier, "")), `{}`)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestActionHasDefaults(t *testing.T) {
	d := draft(t, parse(t, withAction("change", "")), request(`{}`))
	want := policy.Wording{Summary: "Run act on order/1", Button: "Approve and run", Reversibility: policy.UnknownReversibility}
	if !reflect.DeepEqual(d.Wording, want) || d.Lifetime != 8*time.Hour || d.Executor != "shop" {
		t.Errorf("got %+v, for %s, on %s", d.Wording, d.Lifetime, d.Executor)
	}
}

func TestAgentIsHeldToItsListAndClearance(t *testing.T) {
	text := withAction("observe", "", "data: confidential")
	for agent, want := range map[string]policy.Cause{
		`bot: {actions: [a*t], clearance: confidential}`:   policy.TierApplies,
		`bot: {actions: [act]}`:                            policy.AboveClearance,
		`bot: {actions: [ac, a.t], clearance: restricted}`: policy.NotOnList,
		`bot: {actions: [], clearance: restricted}`:        policy.NotOnList,
		`another: {actions: [act], clearance: restricted}`: policy.NotOnList,
	} {
		p := parse(t, replaced(t, text, `bot: {actions: ["*"]}`, agent))
		got, allowed := judge(t, p, `{}`), want == policy.TierApplies
		if got.Reasons[0].Cause != want || (got.Outcome == policy.Allow) != allowed || (len(p.Offers("bot")) == 1) != allowed {
			t.Errorf("%s: got %s and offers %v, want %s", agent, gist(got), p.Offers("bot"), want)
		}
	}
}

func TestUnknownActionIsDeniedOnRecord(t *testing.T) {
	r := request(`{"b":1,"a":2}`)
	r.Action = "gone"
	d := draft(t, parse(t, withAction("observe", "")), r)
	if got := gist(d.Judge(policy.Situation{})); got != "deny prohibited [] [unknown_action]" || d.Executor != "" || string(d.Intent.Args) != `{"a":2,"b":1}` {
		t.Errorf("got %s for %+v", got, d.Intent)
	}
}

func TestRuleRaisesALowTierOnASensitiveResource(t *testing.T) {
	p := parse(t, withAction("observe", "properties: {who: {type: string}}", "resource: customer/{{ args.who }}")+
		withRules(`{name: vip, when: "resource.startsWith('customer/vip-')", then: review, message: '{{ args.who }} is watched'}`))
	if got := gist(judge(t, p, `{"who":"c-1"}`)); got != "allow observe [] [tier]" {
		t.Errorf("an ordinary customer: got %s", got)
	}
	if got := judge(t, p, `{"who":"vip-1"}`); gist(got) != "review observe [support] [rule:vip]" || got.Explain() != "vip-1 is watched." {
		t.Errorf("a sensitive customer: got %+v", got)
	}
}

func TestRulesSetTierAndSeats(t *testing.T) {
	for _, test := range []struct{ rules, want string }{
		{"then: review", "review change [support]"},
		{"then: review, tier: observe", "review change [support]"},
		{"then: review, tier: commit", "review commit [support support]"},
		{"then: review, reviewers: [finance]", "review change [finance]"},
		{"then: review, reviewers: [finance], tier: commit", "review commit [finance support]"},
		{"then: review, reviewers: [owner, support]", "review change [support support]"},
		{"then: review, reviewers: [finance, owner]; then: review, reviewers: [finance, finance]", "review change [finance finance support]"},
		{"then: review, reviewers: [oncall, oncall, oncall]", "review change [oncall oncall oncall]"},
		{"then: review; then: deny", "deny change [] [rule:r1]"},
		{"then: review, reviewers: [legal, legal]", "deny change [] [cannot_be_filled]"},
		{"then: review, reviewers: [owner, owner, finance, finance]", "deny change [] [cannot_be_filled]"},
	} {
		var rules []string
		for i, keys := range strings.Split(test.rules, ";") {
			rules = append(rules, fmt.Sprintf("{name: r%d, %s}", i, keys))
		}
		if got := gist(judge(t, parse(t, withAction("change", "")+withRules(rules...)), `{}`)); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.rules, got, test.want)
		}
	}
}

func TestRuleCoversTheActionsThatItsGlobsMatch(t *testing.T) {
	names := []policy.ActionName{"a", "a.b", "a.c", "ab", "b.c"}
	text := office + "actions:\n"
	for _, name := range names {
		text += "  " + string(name) + ": {tier: observe, schema: {type: object}, resource: r, execute: {executor: shop}}\n"
	}
	for globs, want := range map[string]string{"[a]": "[a]", "[a.*]": "[a.b a.c]", "['*.c', a.c]": "[a.c b.c]", "[a*b]": "[a.b ab]"} {
		p := parse(t, text+withRules("{name: r, then: deny, when: agent == 'bot', actions: "+globs+"}"))
		denied := slices.DeleteFunc(slices.Clone(names), func(name policy.ActionName) bool {
			r := request(`{}`)
			r.Action = name
			return draft(t, p, r).Judge(policy.Situation{}).Outcome != policy.Deny
		})
		if got := fmt.Sprint(denied); got != want {
			t.Errorf("%s covers %s, want %s", globs, got, want)
		}
	}
}

func TestFirstMatchingOwnerWins(t *testing.T) {
	text := withAction("change", "properties: {r: {type: string}}", `resource: "{{ args.r }}"`)
	p := parse(t, replaced(t, text, "owners:", "owners:\n  - {resource: 'order/[eu]*', group: finance}"))
	for resource, want := range map[string]string{
		"order/[eu]1": "review change [finance] [tier]",
		"order/e1":    "review change [support] [tier]",
		"order/a\n/b": "review change [support] [tier]",
		"my-order/1":  "deny change [] [no_owner]",
	} {
		if got := gist(judge(t, p, fmt.Sprintf(`{"r":%q}`, resource))); got != want {
			t.Errorf("%q: got %s, want %s", resource, got, want)
		}
	}
}

func TestSituationCallsForReview(t *testing.T) {
	d := draft(t, parse(t, withAction("prepare", "")), request(`{}`))
	for want, situation := range map[string]policy.Situation{
		"review prepare [support] [unknown_outcome]": {Unsettled: "aaaaaaaaaa"},
		"review prepare [support] [predecessor]":     {FollowsReview: true},
	} {
		if got := gist(d.Judge(situation)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAsksMoreThan(t *testing.T) {
	verdict := func(tier policy.Tier, seats ...policy.GroupName) policy.Verdict {
		return policy.Verdict{Tier: tier, Seats: seats}
	}
	earlier := verdict(policy.Change, "a", "b")
	for _, test := range []struct {
		later policy.Verdict
		want  bool
	}{
		{earlier, false},
		{verdict(policy.Prepare, "b"), false},
		{verdict(policy.Change, "a", "a"), true},
		{verdict(policy.Commit, "a", "b"), true},
	} {
		if got := test.later.AsksMoreThan(earlier); got != test.want {
			t.Errorf("%s: got %t", gist(test.later), got)
		}
	}
}

func TestRuleOrderNeverMatters(t *testing.T) {
	text := withAction("prepare", "properties: {n: {type: integer}}")
	condition := rapid.SampledFrom([]string{"args.n > 0", "args.n > 2", "args.n == 1", "6 / args.n > 2"})
	effect := rapid.SampledFrom([]string{
		"deny", "review", "review, tier: commit", "review, tier: change, reviewers: [finance]",
		"review, reviewers: [owner, finance]", "review, reviewers: [oncall, oncall]",
	})
	rapid.Check(t, func(t *rapid.T) {
		rules := make([]string, rapid.IntRange(2, 5).Draw(t, "rules"))
		for i := range rules {
			rules[i] = fmt.Sprintf("{name: r%d, when: %s, then: %s}", i, condition.Draw(t, "when"), effect.Draw(t, "then"))
		}
		r := request(fmt.Sprintf(`{"n":%d}`, rapid.IntRange(0, 3).Draw(t, "n")))
		written := draft(t, parse(t, text+withRules(rules...)), r)
		shuffled := draft(t, parse(t, text+withRules(rapid.Permutation(rules).Draw(t, "order")...)), r)
		a, b := written.Judge(policy.Situation{}), shuffled.Judge(policy.Situation{})
		if !reflect.DeepEqual(a, b) || written.Intent.Version != shuffled.Intent.Version {
			t.Fatalf("got %+v under %s, and %+v under %s", a, written.Intent.Version, b, shuffled.Intent.Version)
		}
	})
}
