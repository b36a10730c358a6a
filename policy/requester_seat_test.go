package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

const requesterSeatPolicy = `
people: {ann: {}, bob: {}, cat: {}}
groups:
  team: {members: [ann, bob, cat]}
agents:
  own: {actions: [note], acts_for: [ann]}
  hosted: {actions: [note], sessions: required}
owners: [{resource: "*", group: team}]
actions:
  note: {tier: change, schema: {type: object}, resource: note, execute: {executor: target}}
rules:
  - {name: ask, then: review, reviewers: [requester]}
`

func TestWhoTakesTheRequestersSeat(t *testing.T) {
	own := policy.Request{Agent: "own", OnBehalfOf: "ann"}
	inSession := policy.Binding{SessionID: policy.NewSessionID()}
	for name, c := range map[string]struct {
		old, replacement string
		request          policy.Request
		want             []policy.GroupName // none for a denial
	}{
		"acts for one":         {request: own, want: []policy.GroupName{"requester:ann"}},
		"session":              {request: policy.Request{Agent: "hosted", OnBehalfOf: "bob", Binding: inSession}, want: []policy.GroupName{"requester:bob"}},
		"session for nobody":   {request: policy.Request{Agent: "hosted", Binding: inSession}},
		"acts for two":         {old: "acts_for: [ann]", replacement: "acts_for: [ann, bob]", request: own},
		"undo":                 {request: policy.Request{Agent: policy.UndoAgent, OnBehalfOf: "ann"}, want: []policy.GroupName{"team"}},
		"commit":               {old: "tier: change", replacement: "tier: commit", request: own, want: []policy.GroupName{"team", "team"}},
		"a group of that name": {old: "groups:", replacement: "groups:\n  requester: {members: [bob]}", request: own, want: []policy.GroupName{"requester"}},
	} {
		t.Run(name, func(t *testing.T) {
			rules, err := policy.Parse("policy.yaml", []byte(strings.Replace(requesterSeatPolicy, c.old, c.replacement, 1)), nil)
			if err != nil {
				t.Fatal(err)
			}
			if err := rules.CheckWorkable(); err != nil {
				t.Fatal(err)
			}
			c.request.Action = "note"
			c.request.Args = []byte("{}")
			draft, err := rules.Draft(t.Context(), c.request)
			if err != nil {
				t.Fatal(err)
			}
			verdict := draft.Judge(policy.Situation{})
			if !slices.Equal(verdict.Seats, c.want) || (verdict.Outcome == policy.Deny) != (c.want == nil) {
				t.Errorf("it is %s with the seats %q, want %q: %s", verdict.Outcome, verdict.Seats, c.want, verdict.Explain())
			}
		})
	}
}

func TestAPlanAtCommitHasNoSeatForTheRequester(t *testing.T) {
	rules, err := policy.Parse("policy.yaml", []byte(requesterSeatPolicy), nil)
	if err != nil {
		t.Fatal(err)
	}
	two := []policy.GroupName{"team", "team"}
	alone := []policy.Verdict{
		{Outcome: policy.Review, Tier: policy.Change, Owner: "team", Seats: []policy.GroupName{"requester:ann"}},
		{Outcome: policy.Review, Tier: policy.Commit, Owner: "team", Seats: two},
	}
	for i, step := range rules.JudgeTogether(alone, "ann") {
		if alone[i].AsksMoreThan(step) {
			t.Errorf("step %d would be stopped before its call, though nothing has changed", i+1)
		}
		if !slices.Equal(step.Seats, two) {
			t.Errorf("a step has the seats %q", step.Seats)
		}
	}
}

func TestFaultsInWhoDoesWhat(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"[requester]", "[requester, requester]", "names the requester twice"},
		{"[requester]", "[requester], tier: commit", "no seat in the commit tier"},
		{"tier: change", "tier: change, reviewer: team", "a group goes in a rule's `reviewers`"},
		{"cat]}", "cat], stand_ins: [dan]}", `"dan"`},
		{"cat]}", "cat], mention: true}", "needs a channel"},
		{"cat]}", `cat], channel: "slack:@UANN"}`, "is not a channel"},
	} {
		_, err := policy.Parse("policy.yaml", []byte(strings.Replace(requesterSeatPolicy, c.old, c.replacement, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "policy.yaml:") {
			t.Errorf("%s gives %v, want %q", c.replacement, err, c.want)
		}
	}
}
