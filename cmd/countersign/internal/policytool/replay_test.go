package policytool_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const payments = `
people: {ann: {slack: U0000000001}}
groups: {finance: {members: [ann]}}
agents: {bot: {actions: [pay]}}
owners: [{resource: "*", group: finance}]
actions:
  pay:
    tier: change
    schema: {type: object, required: [cents], properties: {cents: {type: integer}}}
    resource: account
    summary: Pay {{ args.cents }}
    counterparty: args.cents
    execute: caller
`

// payment was sent to review at a minute, and reached its state five minutes later.
type payment struct {
	minute, cents int
	state         store.State
}

func parse(t *testing.T, text string) *policy.Policy {
	t.Helper()
	rules, err := policy.Parse("policy.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func stored(t *testing.T, history []payment) policytool.Proposals {
	rules := parse(t, payments)
	return func(yield func(store.Proposal, error) bool) {
		for i, each := range history {
			at := time.Date(2030, 1, 2, 0, each.minute, 0, 0, time.UTC)
			draft, err := rules.Draft(t.Context(), policy.Request{ID: policy.ID(fmt.Sprint(i)), Agent: "bot", Action: "pay", Args: fmt.Appendf(nil, `{"cents":%d}`, each.cents)})
			if err != nil {
				t.Fatal(err)
			}
			frozen, err := draft.Intent.Freeze()
			p := store.Proposal{ID: draft.Intent.ID, Agent: "bot", Action: "pay", Resource: "account", State: each.state, Intent: frozen}
			p.Digest, p.CreatedAt, p.Verdict = frozen.Digest(), at, draft.Judge(policy.Situation{Now: at})
			if p.ChangedAt = at.Add(5 * time.Minute); each.state == store.Executed {
				p.Attempts = []store.Attempt{{StartedAt: p.ChangedAt}}
			}
			if !yield(p, err) {
				return
			}
		}
	}
}

func TestReplayBuildsTheCandidatesOwnHistory(t *testing.T) {
	const capped = "limits: [{name: cap, sum: args.cents, window: 1h, max: 100, over: deny}]\n"
	for name, test := range map[string]struct {
		candidate string
		history   []payment
		want      []string
	}{
		"a denial uses nothing, and the window slides": {
			capped, []payment{{0, 60, store.Executed}, {1, 60, store.Executed}, {2, 40, store.Executed}, {66, 60, store.Executed}}, []string{"1 deny"},
		},
		"the window counts from the call": {
			capped, []payment{{0, 60, store.Executed}, {61, 60, store.Executed}}, []string{"1 deny"},
		},
		"a rejection releases, but not before it is made": {
			capped, []payment{{0, 100, store.Rejected}, {1, 100, store.Executed}, {6, 100, store.Executed}}, []string{"1 deny"},
		},
		"what is allowed runs before anyone can reject it": {
			capped + "rules: [{name: all, then: allow}]", []payment{{0, 100, store.Rejected}, {6, 100, store.Executed}}, []string{"0 allow", "1 deny"},
		},
		"a session goes quiet": {
			"rules: [{name: quiet, when: history.idle > duration('10m'), then: deny}]",
			[]payment{{0, 1, store.Executed}, {9, 1, store.Executed}, {20, 1, store.Executed}}, []string{"0 deny", "2 deny"},
		},
		"a counterparty is new until the action has run": {
			"rules: [{name: new, when: '!history.new_counterparty', then: deny}]",
			[]payment{{0, 1, store.Executed}, {1, 1, store.Executed}, {7, 1, store.Executed}, {8, 2, store.Executed}}, []string{"2 deny"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := policytool.Replay(stored(t, test.history), parse(t, payments+test.candidate))
			if err != nil || report.Replayed != len(test.history) {
				t.Fatalf("got %+v, %v", report, err)
			}
			var got []string
			for _, change := range report.Changes {
				got = append(got, fmt.Sprintf("%s %s", change.ID, change.Would.Outcome))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReplayFindsLoosenings(t *testing.T) {
	const allowed = "rules: [{name: all, then: allow}]\nlimits: [{name: cap, window: 1h, max: 9, over: deny}]"
	for name, test := range map[string]struct {
		candidate string
		alter     func(*store.Proposal)
	}{
		"self-review": {payments + "    self_review: [requester]", func(*store.Proposal) {}},
		"order":       {payments, func(p *store.Proposal) { p.Verdict.Order = policy.Order{"finance": {"legal"}} }},
		"successor": {payments + allowed, func(p *store.Proposal) {
			if p.ID == "1" {
				p.Supersedes = "0"
			}
		}},
	} {
		report, err := policytool.Replay(func(yield func(store.Proposal, error) bool) {
			stored(t, []payment{{0, 1, store.Superseded}, {1, 2, store.Executed}})(func(p store.Proposal, err error) bool {
				test.alter(&p)
				return yield(p, err)
			})
		}, parse(t, test.candidate))
		if err != nil || len(report.Changes) != 2 {
			t.Errorf("%s: got %+v, %v", name, report, err)
		}
	}
}

func TestExplainKeepsTheStoredSecrets(t *testing.T) {
	for p, err := range stored(t, []payment{{0, 4711, store.Executed}}) {
		if err != nil {
			t.Fatal(err)
		}
		p.Wording.Secrets, p.Wording.Summary, p.Verdict.Reasons[0].Text = policy.Secrets{"cents"}, "Pay 4711", "It is 4711."
		if got := policytool.Explain(p, parse(t, payments)); strings.Contains(got.Summary+got.Verdict.Explain(), "4711") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestReplayLeavesTheCandidatesOwnMarks(t *testing.T) {
	candidate := parse(t, payments+`    marks: [paid]
rules: [{name: once, when: "'paid' in history.marks", then: deny}]`)
	history := []payment{
		{0, 1, store.Rejected}, {10, 1, store.Executed}, {12, 1, store.Rejected}, // the second has not run yet
		{20, 1, store.Executed}, {24*60 + 16, 1, store.Executed}, // a denial renews nothing
	}
	report, err := policytool.Replay(stored(t, history), candidate)
	if err != nil || len(report.Changes) != 1 || report.Changes[0].ID != "3" {
		t.Errorf("the changes are %+v: %v", report.Changes, err)
	}
}
