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

func refundPolicy(moneyKeys string) (*policy.Policy, error) {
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
`), nil)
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
				lines = append(lines, row.Label+": "+row.Text.String())
			}
		}
		// The argument of the same name is no money.
		for _, line := range []string{"order.paid: " + want, "order.items: 2", "order.paid: 7"} {
			if !slices.Contains(lines, line) {
				t.Errorf("%s: %q is not among %q", facts, line, lines)
			}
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
