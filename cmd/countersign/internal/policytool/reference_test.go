package policytool_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

func TestTheReferenceFilesLoadUnchangedAndPassTheirCases(t *testing.T) {
	data := os.Getenv("COUNTERSIGN_TEST_DATA")
	if data == "" {
		t.Skip("COUNTERSIGN_TEST_DATA is not set; it names a folder beside example/policy.yaml")
	}
	for _, name := range []string{"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_BOT_TOKEN", "SUPPORT_BOT_TOKEN", "RELEASE_BOT_TOKEN", "SHOP_KEY"} {
		t.Setenv(name, "a-made-up-value-for-"+name)
	}
	t.Setenv("BACKOFFICE_SECRET", "whsec_"+strings.Repeat("c2Vj", 8))
	loaded, err := settings.Load(filepath.Join(data, "..", "example", "countersign.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	rules, err := loaded.LoadPolicy()
	if err != nil {
		t.Fatal(err)
	}
	suite, err := policytool.Load(filepath.Join("testdata", "reference.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var results policytool.Results
	if results.Run(suite, rules); results.Failed > 0 {
		var out strings.Builder
		_ = results.WriteText(&out)
		t.Error(out.String())
	}
}
