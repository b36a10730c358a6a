package card_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func refundPolicy(moneyKeys string, actionKeys ...string) (*policy.Policy, error) {
	return policy.Parse("policy.yaml", []byte(`
agents: {bot: {actions: [refund]}}
actions:
  refund:
    tier: prepare
    resource: order
    schema: {type: object, properties: {order: {type: object, properties: {paid: {type: integer}}}}}
    execute: {executor: shop}
    facts:
      order: {executor: shop, path: /order, keep: [paid, items, unit], `+moneyKeys+`}
    `+strings.Join(actionKeys, "\n    ")), nil)
}

// refundRows returns the rows of the card for a refund of an order with those facts.
func refundRows(t *testing.T, rules *policy.Policy, facts string) []string {
	t.Helper()
	draft, err := rules.Draft(t.Context(), policy.Request{
		ID: policy.NewID(), Agent: "bot", Action: "refund", Args: []byte(`{"order":{"paid":7}}`), Facts: []byte(`{"order":` + facts + `}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	draft.Intent.ExpiresAt = time.Unix(3600, 0).UTC()
	frozen, err := draft.Intent.Freeze()
	if err != nil {
		t.Fatal(err)
	}
	p := store.Proposal{ID: draft.Intent.ID, Agent: "bot", Action: "refund", Resource: "order", State: store.Denied, Intent: frozen}
	p.Digest, p.ExpiresAt, p.Wording = frozen.Digest(), draft.Intent.ExpiresAt, draft.Wording

	var lines []string
	for _, section := range (card.Builder{Policy: rules}).Proposal(p, time.Unix(0, 0)).Sections {
		for _, row := range section.Rows {
			lines = append(lines, row.Label+": "+row.Text.String()+row.Block)
		}
	}
	return lines
}

func TestAFactThatIsMoneyReadsAsMoney(t *testing.T) {
	rules, err := refundPolicy(`money: [paid], currency: "{{ facts.order.unit }}"`)
	if err != nil {
		t.Fatal(err)
	}
	for facts, want := range map[string]string{
		`{"items":2,"paid":125000,"unit":"usd"}`: "$1,250.00, stored as 125000",
		`{"items":2,"paid":1250,"unit":"JPY"}`:   "¥1,250, stored as 1250",
		`{"items":2,"paid":12.5,"unit":"usd"}`:   "12.5",
		`{"items":2,"paid":1250,"unit":"beans"}`: "1250",
		`{"items":2,"paid":1250}`:                "1250",
	} {
		lines := refundRows(t, rules, facts)
		// The argument of the same name is no money.
		for _, line := range []string{"order.paid: " + want, "order.items: 2", "order.paid: 7"} {
			if !slices.Contains(lines, line) {
				t.Errorf("%s: %q is not among %q", facts, line, lines)
			}
		}
	}
}

func TestAmountsInListsAndDifferencesReadAsMoney(t *testing.T) {
	const diff = "diff: {before: {left: facts.order.paid, n: 1}, after: {left: facts.order.paid - 50, n: 1}}"
	rules, err := refundPolicy("money: [paid, items], currency: EUR", diff)
	if err != nil {
		t.Fatal(err)
	}
	shown := strings.Join(refundRows(t, rules, `{"items":[100,null,250],"paid":350}`), "\n")
	for _, want := range []string{
		"order.items[0]: €1.00, stored as 100", "order.items[1]: null", "order.items[2]: €2.50, stored as 250",
		`-   "left": €3.50 (350),`, `+   "left": €3.00 (300),`, `·   "n": 1`,
	} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is not in:\n%s", want, shown)
		}
	}
}

func TestMoneyThatCouldNotBeShownFailsToLoad(t *testing.T) {
	for keys, want := range map[string]string{
		"money: [paid]":                  "together",
		"currency: USD":                  "together",
		"money: [piad], currency: USD":   "piad",
		"money: [paid], currency: BEANS": "ISO 4217",
	} {
		if _, err := refundPolicy(keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
