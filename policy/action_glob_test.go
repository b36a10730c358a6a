package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

const tools = office + `
defaults: {schema: {type: object}, resource: order/1, execute: caller}
actions:
  mcp__*: {tier: change}
  mcp__docs__*: {tier: observe}
  mcp__docs__purge: {tier: prohibited}
  mcp__bank__*: {tier: prohibited}
rules:
  - {name: no-deleting, actions: [mcp__github__delete_repo], then: deny}
  - {name: reading, actions: [mcp__github__get_*], then: allow}
  - {name: money, actions: ["*__pay"], then: review, reviewers: [finance]}
  - {name: everywhere, when: "action == 'mcp__x'", then: deny}
limits:
  - {name: github, actions: [mcp__github__*], window: 1h, max: 5}
grants:
  - {name: issues, label: Issues, actions: [mcp__jira__*], for: 1h, max: 5}
overrides: {commanders: oncall, reviewed_by: legal, actions: [mcp__k8s__*]}
`

func draftOfTool(t *testing.T, p *policy.Policy, name policy.ActionName) *policy.Draft {
	t.Helper()
	r := request(`{}`)
	r.Action = name
	return draft(t, p, r)
}

func TestEachToolUnderAGlobGetsItsOwnVerdict(t *testing.T) {
	p := parse(t, tools)
	for name, want := range map[policy.ActionName]string{
		"mcp__slack__post":         "review tier",
		"mcp__docs__search":        "allow tier",
		"mcp__docs__purge":         "deny prohibited",
		"mcp__docs__Purge":         "deny unknown_action",
		"mcp__docs__ｐurge":         "deny unknown_action",
		"mcp__bank__send":          "deny prohibited",
		"mcp__Bank__send":          "deny unknown_action",
		"mcp__github__delete_repo": "deny rule:no-deleting",
		"mcp__GitHub__Delete_repo": "deny rule:no-deleting",
		"mcp__github__get_issue":   "allow rule:reading charged",
		"mcp__github__GET_issue":   "review tier charged",
		"mcp__GITHUB__merge":       "review tier charged",
		"mcp__shop__pay":           "review rule:money tier",
		"mcp__docs__pay":           "review rule:money",
		"mcp__jira__create":        "review tier grantable",
		"mcp__JIRA__create":        "review tier",
		"mcp__k8s__scale":          "review tier overridable",
		"mcp__x":                   "deny rule:everywhere",
		"mcp__*":                   "deny unknown_action",
		"mcp__k8s__*":              "deny unknown_action",
		"mcp__a b":                 "deny unknown_action",
		"WebFetch":                 "deny unknown_action",
	} {
		d := draftOfTool(t, p, name)
		v := d.Judge(policy.Situation{Now: noon})
		got := append([]string{string(v.Outcome)}, v.Codes()...)
		if len(v.Charges) > 0 && v.Outcome != policy.Deny {
			got = append(got, "charged")
		}
		if v.GrantOffer != "" {
			got = append(got, "grantable")
		}
		if p.Overrides.Covers(name, "order/1") {
			got = append(got, "overridable")
		}
		if strings.Join(got, " ") != want || d.Intent.Action != name {
			t.Errorf("%s: got %q for %s, want %q", name, got, d.Intent.Action, want)
		}
	}
	if got := p.Grant("issues").Actions; !slices.Equal(got, []policy.ActionName{"mcp__jira__*"}) {
		t.Errorf("the grant says that it covers %q", got)
	}
}

func TestAnAgentsListPicksAmongTheToolsOfAGlob(t *testing.T) {
	for list, want := range map[string]string{
		`["*"]`: "[mcp__* mcp__docs__*] allow",
		`[mcp__github__*, mcp__docs__search, mcp__docs__purge, mcp__bank__x]`: "[mcp__docs__search mcp__github__*] allow",
		`[mcp__docs__read]`: "[mcp__docs__read] deny",
	} {
		p := parse(t, replaced(t, tools, `["*"]`, list))
		var names []policy.ActionName
		for _, offer := range p.Offers("bot") {
			names = append(names, offer.Name)
		}
		v := draftOfTool(t, p, "mcp__docs__search").Judge(policy.Situation{})
		if got := fmt.Sprint(names, " ", v.Outcome); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestChangingWhichToolsAreListedChangesTheVersion(t *testing.T) {
	intent := draftOfTool(t, parse(t, tools), "mcp__slack__post").Intent
	if !parse(t, tools).Governs(intent) {
		t.Fatal("the policy does not govern its own intent")
	}
	for _, listed := range []string{"[mcp__github__delete_repo", "[mcp__github__*", "[mcp__jira__*"} {
		if parse(t, replaced(t, tools, listed, listed+", mcp__slack__post")).Governs(intent) {
			t.Errorf("adding to %s] keeps the version", listed)
		}
	}
}

func TestFaultsOfGlobsAndOfOnUnknownAreNamed(t *testing.T) {
	const entry = "mcp__*: {tier: change"
	for _, c := range []struct{ old, with, want string }{
		{entry, entry + ", execute: {executor: shop}", "must be `caller`"},
		{"mcp__bank__*:", "mcp__*__delete:", "neither is narrower"},
		{"mcp__bank__*:", "MCP__*:", "neither is narrower"},
		{"mcp__bank__*:", "mcp__b?nk__*:", "can match no valid name"},
		{"[mcp__github__delete_repo]", "[mcp__github__.*]", "regular expression"},
		{"[mcp__github__delete_repo]", "[mpc__github__delete_repo]", "matches no action"},
		{"[mcp__github__get_*]", "[mcp__git*]", "allowing mcp__git* needs an enforced limit"},
		{"window: 1h", "per: [action], window: 1h", "allowing mcp__github__get_* needs an enforced limit"},
		{entry, "mcp__*: {tier: commit, on_unknown: record", "does not go with the tier commit"},
		{entry, "a: {tier: change, execute: none, on_unknown: record}\n  " + entry, "needs `execute: caller`"},
	} {
		_, err := policy.Parse("policy.yaml", []byte(replaced(t, tools, c.old, c.with)), nil)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got error %v, want %q", c.with, err, c.want)
		}
	}
}
