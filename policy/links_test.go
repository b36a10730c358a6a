package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestALinksValuesKeepTheirPlace(t *testing.T) {
	const (
		inPath     = "https://shop.example/orders/{{ args.v }}/items"
		inQuery    = "http://localhost:3000?q={{ args.v }}&a=1"
		inFragment = "https://shop.example/#/orders/{{ args.v }}"
		leftOut    = ""
	)
	for _, c := range []struct{ template, value, want string }{
		{"https://shop.example", "", "https://shop.example"},
		{inPath, "a/b?c#d@e é", "https://shop.example/orders/a%2Fb%3Fc%23d%40e%20%C3%A9/items"},
		{inPath, "%2e%2e", "https://shop.example/orders/%252e%252e/items"},
		{inPath, "", leftOut},
		{inPath, "..", leftOut},
		{inPath, "../admin", leftOut},
		{inPath, `a\..\..`, leftOut},
		{inPath, strings.Repeat("é", 100), leftOut},
		{inQuery, "..&a=2 (|>\n", "http://localhost:3000?q=..%26a%3D2%20%28%7C%3E%0A&a=1"},
		{inQuery, "", "http://localhost:3000?q=&a=1"},
		{inFragment, "a/b", "https://shop.example/#/orders/a%2Fb"},
		{inFragment, "..", leftOut},
		{"https://shop.example/{{ args.w.missing }}", "", leftOut},
	} {
		p := parse(t, withAction("prepare", anything, fmt.Sprintf("links: {Order: %q}", c.template)))
		got := leftOut
		for _, link := range draft(t, p, request(fmt.Sprintf(`{"v":%q}`, c.value))).Wording.Links {
			got = link.URL
		}
		if got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.template, c.value, got, c.want)
		}
	}
}

func TestLinksKeepTheirOrderAndReadFactsButNoSecret(t *testing.T) {
	const links = `links: {Plan: "https://a.example/{{ facts.customer.plan }}", Customer: "https://a.example/{{ args.id }}"}`
	plan := policy.Link{Label: "Plan", URL: "https://a.example/basic"}
	customer := policy.Link{Label: "Customer", URL: "https://a.example/c%2F1"}
	for facts, want := range map[string][]policy.Link{
		basicCustomer: {plan, customer},
		`{"customer":{"plan":"with open-sesame"}}`: {customer},
	} {
		if got := planChange(t, facts, customerFacts, links).Wording.Links; !slices.Equal(got, want) {
			t.Errorf("with %s: got %v, want %v", facts, got, want)
		}
	}
}

func TestCostlyLinksDenyNothing(t *testing.T) {
	costly := numbered(`L%d: "https://a.example/{{ args.v.distinct() }}"`, 4)
	long := `Long: "https://a.example/{{ args.v.map(x, args.v) }}"`
	text := withAction("prepare", anything, "links: {"+long+", "+costly+"}") +
		withRules("{name: r, when: args.v.sum() < 0, then: deny}")
	if got := outcomeOf(t, parse(t, text), `{"v":`+listOf("1", 3000)+`}`); got != "" {
		t.Error(got)
	}
}

func TestChangingALinkChangesThePolicyVersion(t *testing.T) {
	versions := map[string]bool{}
	keys := []string{"", "links: {A: https://a.example}", "links: {B: https://a.example}", "links: {A: https://b.example}"}
	for _, key := range keys {
		versions[planChange(t, "", key).Intent.Version] = true
	}
	if len(versions) != len(keys) {
		t.Errorf("got %d versions of %d policies", len(versions), len(keys))
	}
}

func TestFaultsOfLinksAreNamed(t *testing.T) {
	links := func(entries, cause string) slip {
		return slip{"summary: Refund {{ args.amount }}", "links: {" + entries + "}", 25, cause}
	}
	const fixedHost = "a host in fixed text"
	checkSlips(t, []slip{
		links(`A: "{{ args.amount }}"`, fixedHost),
		links(`A: "https://{{ args.amount }}.a.example/"`, fixedHost),
		links(`A: "https://a.example{{ args.amount }}"`, fixedHost),
		links(`A: "https://a.example:{{ args.amount }}/"`, fixedHost),
		links(`A: "https://a.example@b.example/"`, fixedHost),
		links(`A: "javascript:alert(1)"`, fixedHost),
		links(`A: "https://a.example/a b"`, "percent-encoded"),
		links(`A: "https://a.example/{{ args.card.pin }}"`, "would show the secret"),
		links(`A: "https://a.example/`+strings.Repeat("a", 500)+`"`, "longer than the 500"),
		links(strings.Repeat("A", 76)+`: "https://a.example"`, "longer than the 75"),
		links(`" ": "https://a.example"`, "a label of one line"),
		links(`"Order {{ args.amount }}": "https://a.example"`, "a label is fixed text"),
		links(numbered(`A%d: "https://a.example"`, 6), "at most 5"),
	})
}
