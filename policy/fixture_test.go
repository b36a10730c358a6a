package policy_test

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// office is the part of a policy that most tests share. Its one agent may do anything.
const office = `
people:
  ana: {name: Ana, slack: U100, email: Ana@example.com}
  ben: {name: Ben, slack: U200}
  cy: {name: Cy, slack: U300, discord: 1187654321098765433}
  dee: {name: Dee}
groups:
  support: {members: [ana, ben], channel: "slack:C1"}
  finance: {members: [ben, cy], channel: "slack:C1"}
  legal: {members: [dee]}
  oncall: {slack_group: S1, channel: "slack:C2"}
agents:
  bot: {actions: ["*"]}
owners:
  - {resource: [order/*, customer/*], group: support}
`

var noon = time.Date(2027, 3, 27, 12, 0, 0, 0, time.UTC)

// withAction returns a policy whose one action, act, has the schema's keywords and the further keys.
func withAction(tier, keywords string, keys ...string) string {
	return office + `actions:
  act:
    <<: {resource: order/1, execute: {executor: shop}}
    tier: ` + tier + `
    schema: {type: object, ` + keywords + "}\n    " + strings.Join(keys, "\n    ") + "\n"
}

func withRules(rules ...string) string { return "rules:\n  - " + strings.Join(rules, "\n  - ") + "\n" }

// failer is what tests, benchmarks and properties have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("policy.yaml", []byte(text), nil)
	if err != nil {
		t.Fatalf("the policy is refused:\n%v", err)
	}
	return p
}

func request(args string) policy.Request {
	return policy.Request{ID: "0123456789", Agent: "bot", Action: "act", Args: jsontext.Value(args), Session: "s-1"}
}

func draft(t failer, p *policy.Policy, r policy.Request) *policy.Draft {
	t.Helper()
	d, err := p.Draft(context.Background(), r)
	if err != nil {
		t.Fatalf("the request is refused: %v", err)
	}
	return d
}

func redraft(t failer, p *policy.Policy, id policy.ID, earlier policy.Intent) *policy.Draft {
	t.Helper()
	d, err := p.Redraft(context.Background(), id, earlier, "")
	if err != nil {
		t.Fatalf("the intent cannot be drafted again: %v", err)
	}
	return d
}

func judge(t failer, p *policy.Policy, args string) policy.Verdict {
	t.Helper()
	return draft(t, p, request(args)).Judge(policy.Situation{Now: noon})
}

// complaint returns the text of an *InvalidError, or "" for no error.
func complaint(t failer, err error) string {
	t.Helper()
	if err == nil {
		return ""
	}
	if _, ok := errors.AsType[*policy.InvalidError](err); !ok {
		t.Fatalf("got a %T, want an *InvalidError: %v", err, err)
	}
	return err.Error()
}

func refusalOf(t failer, p *policy.Policy, args string) string {
	t.Helper()
	_, err := p.Draft(context.Background(), request(args))
	return complaint(t, err)
}

// replaced edits a text, and fails if there is nothing to edit.
func replaced(t failer, text, old, with string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("the text does not hold %q", old)
	}
	return strings.Replace(text, old, with, 1)
}

func listOf(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
