package discord

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the manifest of commands")

func TestManifestIsWhatRunRegisters(t *testing.T) {
	const path = "../../manifests/discord/commands.json"
	registered, err := json.MarshalIndent(guildCommands(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	registered = append(registered, '\n')
	if *update {
		if err := os.WriteFile(path, registered, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	manifest, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(manifest), string(registered)); diff != "" {
		t.Errorf("the manifest is stale; run this test with -update (-manifest +registered):\n%s", diff)
	}
}
