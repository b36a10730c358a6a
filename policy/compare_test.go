package policy_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestCompareTellsTextFromNumbersInSchemas(t *testing.T) {
	for layout, want := range map[string]string{
		"actions: {a: {schema: {const: %s}}}": "[changed actions.a]",
		"defaults: {schema: {const: %s}}":     "[changed defaults.schema]",
		"people: {ann: {discord: %s}}":        "[]",
	} {
		if got := policy.Compare(fmt.Appendf(nil, layout, `"1"`), fmt.Appendf(nil, layout, "1")); fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", layout, got, want)
		}
	}
}
