package policy_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestMovingKeysIntoDefaultsSupersedesNothing(t *testing.T) {
	const shared = "tier: change, expires: 1h, schema: {type: object}, execute: {executor: shop, method: POST, path: /a}"
	d, err := parse(t, office+"actions: {act: {resource: order/1, "+shared+"}}").Draft(t.Context(), request(`{}`))
	if err != nil {
		t.Fatal(err)
	}
	for text, governs := range map[string]bool{
		"defaults: {" + shared + "}\nactions: {act: {resource: order/1}, never: {tier: prohibited}}":      true,
		"defaults: {resource: order/2, expires: 2h}\nactions: {act: {resource: order/1, " + shared + "}}": true,
		"defaults: {expires: 2h}\nactions: {act: {resource: order/1, <<: {" + shared + "}}}":              true,
		"defaults: {data: public}\nactions: {act: {resource: order/1, " + shared + "}}":                   false,
		"defaults: {" + shared + "}\nactions: {act: {resource: order/1, execute: {executor: shop}}}":      false,
	} {
		if got := parse(t, office+text).Governs(d.Intent); got != governs {
			t.Errorf("Governs = %t under:\n%s", got, text)
		}
	}
}

func TestAFaultInDefaultsNamesItsLine(t *testing.T) {
	const rest = "agents: {bot: {actions: [act]}}\nactions:\n  act: {tier: observe, schema: {type: object}, resource: r, execute: caller}\n"
	for key, want := range map[string]string{
		"expirs: 1h":                   `policy.yaml:2: defaults: unknown key "expirs"`,
		"expires: soon":                "policy.yaml:2: defaults.expires: ",
		"summary: Read {{ args.nil }}": "policy.yaml:2: actions.act.summary: ",
	} {
		_, err := policy.Parse("policy.yaml", []byte("defaults:\n  "+key+"\n"+rest), nil)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s…", key, err, want)
		}
	}
}
