package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

const grantPolicy = `people: {ann: {name: Ann}, bob: {name: Bob}}
groups: {support: {members: [ann, bob]}}
agents: {helper: {actions: ["*"]}}
owners: [{resource: "*", group: support}]
variables: {longest: 10}
actions:
  read: {tier: observe, schema: {type: object}, resource: r, execute: caller}
  drop: {tier: commit, schema: {type: object}, resource: r, execute: caller}
  send:
    tier: communicate
    schema: {type: object, properties: {to: {type: string}, body: {type: string}, key: {type: string}}}
    secret: [key]
    resource: r
    execute: caller
grants:
  - name: replies
    label: Write to {{ args.to }}
    actions: [send]
    when: size(args.body) < variables.longest
    per: [args.to]
    for: 1h
    max: 20
`

func parseGrants(old, replacement string) (*policy.Policy, error) {
	return policy.Parse("policy.yaml", []byte(strings.Replace(grantPolicy, old, replacement, 1)), nil)
}

func TestAFaultyGrantFailsToLoadWithItsLine(t *testing.T) {
	for _, c := range []struct{ old, replacement, line, says string }{
		{"[send]", "[sned]", ":18:", "matches no action"},
		{"[send]", "[drop]", ":18:", "commit tier"},
		{"    execute: caller\ngrants:", "    execute: none\n    answer: text\ngrants:", ":19:", "asks a person for an answer"},
		{"[send]", "[read]", ":18:", "no action in the tier"},
		{"for: 1h", "for: 25h", ":21:", "at most 24h"},
		{"for: 1h", "for: 0s", ":21:", ""},
		{"max: 20", "max: 1", ":22:", "from 2 to 1000"},
		{"    max: 20\n", "", "", "max"},
		{"    actions: [send]\n", "", "", "actions"},
		{"{{ args.to }}", "{{ args.key }}", ":17:", "secret"},
		{"[args.to]", "[args.key]", ":20:", "secret"},
		{"[args.to]", "[args.too]", ":20:", "too"},
		{"size(args.body) < variables.longest", "variables.longest", ":19:", "true or false"},
		{"grants:\n", "grants:\n  - {name: replies, label: A, actions: [send], for: 1h, max: 2}\n", ":17:", "already named"},
	} {
		_, err := parseGrants(c.old, c.replacement)
		if err == nil || !strings.Contains(err.Error(), "policy.yaml"+c.line) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("with %q for %q, the error is: %v", c.replacement, c.old, err)
		}
	}
}

func TestAGrantsVersionFollowsAllThatItRestsOn(t *testing.T) {
	version := func(old, replacement string) policy.Digest {
		rules, err := parseGrants(old, replacement)
		if err != nil {
			t.Fatal(err)
		}
		return rules.Grant("replies").Version
	}
	first := version("", "")
	for old, replacement := range map[string]string{
		"max: 20": "max: 21", "longest: 10": "longest: 11", "tier: communicate": "tier: change", "[args.to]": "[]",
	} {
		if version(old, replacement) == first {
			t.Errorf("%q left the version as it was", replacement)
		}
	}
	if version("tier: observe", "tier: prepare") != first {
		t.Error("another action changed the version")
	}
}

func TestAGrantLiftsOnlyTheTiersOwnReview(t *testing.T) {
	const limit = "limits: [{name: l, actions: [send], window: 1h, max: 1, counts: unreviewed}]\n"
	for _, c := range []struct {
		name, added, args string
		used              int64
		want              policy.Outcome
	}{
		{"within its bounds", "", `{"to": "a", "body": "Hi"}`, 0, policy.Allow},
		{"beyond its condition", "", `{"to": "a", "body": "Far too long for it"}`, 0, policy.Review},
		{"a condition that fails", "", `{"to": "a"}`, 0, policy.Review},
		{"a label that fails", "", `{"body": "Hi"}`, 0, policy.Review},
		{"a review rule", "rules: [{name: r, then: review}]\n", `{"to": "a", "body": "Hi"}`, 0, policy.Review},
		{"a denial", "rules: [{name: r, then: deny}]\n", `{"to": "a", "body": "Hi"}`, 0, policy.Deny},
		{"under a limit", limit, `{"to": "a", "body": "Hi"}`, 0, policy.Allow},
		{"over a limit", limit, `{"to": "a", "body": "Hi"}`, 1, policy.Review},
	} {
		rules, err := parseGrants("grants:", c.added+"grants:")
		if err != nil {
			t.Fatal(err)
		}
		draft, err := rules.Draft(t.Context(), policy.Request{Agent: "helper", Action: "send", Args: []byte(c.args)})
		if err != nil {
			t.Fatal(err)
		}
		situation := policy.Situation{Now: time.Now(), History: policy.History{Used: map[string]int64{"l": c.used}}}
		offered := draft.Judge(situation).GrantOffer != ""
		situation.Grant = policy.Granted{ID: "g", Name: "replies"}
		got := draft.Judge(situation)
		covered := c.want == policy.Allow
		if got.Outcome != c.want || offered != covered || (got.Grant.ID != "") != covered {
			t.Errorf("%s: offered is %t, and the verdict is %+v", c.name, offered, got)
		}
		if covered && c.added == limit && !got.Charges[0].Counted {
			t.Errorf("%s: it does not count as unreviewed", c.name)
		}
	}
}
