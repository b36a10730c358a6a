//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProposeTakesABatchOrAPlan(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	const items = `[{"action": "remote", "args": {"n": 1}}, {"action": "remote", "args": {"n": 2}}]`

	path := filepath.Join(t.TempDir(), "plan.json")
	g.must(os.WriteFile(path, []byte(items), 0o600))
	plan := g.start("", "propose", "--plan", path, "--why", "to tidy up")
	card := g.guild.WaitMessage(cardChannel, "to tidy up")
	g.must(g.guild.Press(reviewer, card, card.Buttons[0]).Err)
	lines := plan.exits(0, "Waiting up to", "Done with plan")
	if strings.Count(lines, `"action":"remote","state":"executed","result":{"sent":1}}`+"\n") != 2 {
		t.Errorf("it printed:\n%s", lines)
	}

	const mixed = `[{"action": "remote"}, {"action": "no.such"}]`
	g.wantText(g.start(mixed, "propose", "--batch", "-", "--key", "k", "--wait", "0", "--json").exits(1, "is pending"),
		`"in_order": false`, `"proposals"`)
	g.wantText(g.start(mixed, "propose", "--batch", "-", "--key", "k", "--wait", "300ms").exits(1, "ran out", "item 2: proposal"),
		`"state":"withdrawn"`, `"state":"denied"`)

	for input, complaint := range map[string]string{
		`{"items": []}`:                     "must be a JSON list",
		`[{"action": "remote", "why": ""}]`: "items[0] must be an object with only action and args",
		`[{"action": "remote", "args": 1}]`: "items[0].args",
		`[]`:                                "at least one item",
		`[`:                                 "cannot be read",
	} {
		g.start(input, "propose", "--batch", "-").exits(1, complaint)
	}
	g.start(items, "propose", "remote", "--batch", "-").exits(1, "only from the file")
	g.start(items, "propose", "--batch", "-", "--plan", "-").exits(1, "not both")
}
