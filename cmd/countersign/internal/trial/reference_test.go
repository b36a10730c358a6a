package trial_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/trial"
	"github.com/countersign-bot/countersign/policy"
)

func TestTheReferencePolicyPassesItsCases(t *testing.T) {
	data := os.Getenv("COUNTERSIGN_TEST_DATA")
	if data == "" {
		t.Skip("COUNTERSIGN_TEST_DATA is not set; it names a folder beside example/policy.yaml")
	}
	path := filepath.Join(data, "..", "example", "policy.yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unbuilt := regexp.MustCompile(`, sample: [0-9.]+`) // oversight.sample is refused until it works
	rules, err := policy.Parse(path, unbuilt.ReplaceAll(text, nil), nil)
	if err != nil {
		t.Fatal(err)
	}
	suite, err := trial.Load(filepath.Join("testdata", "reference.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var results trial.Results
	if results.Run(suite, rules); results.Failed > 0 {
		var out strings.Builder
		_ = results.WriteText(&out)
		t.Error(out.String())
	}
}
