package policytool_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

func TestTheRecipesPassTheirCases(t *testing.T) {
	paths, err := filepath.Glob("../../../../manifests/recipes/*/cases.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recipe has cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			suite, err := policytool.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			rules, err := settings.ReadPolicy(suite.Policy, nil)
			if err != nil {
				t.Fatal(err)
			}
			var results policytool.Results
			results.Run(suite, rules)
			if results.Failed > 0 {
				var out strings.Builder
				_ = results.WriteText(&out)
				t.Error(out.String())
			}
		})
	}
}
