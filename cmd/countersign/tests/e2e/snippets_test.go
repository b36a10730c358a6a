package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

// nodeOnEachSnippet tells the story with each script of docs/guides/agents.md. Their ./deploy only prints the version.
func nodeOnEachSnippet(t *testing.T, story func(w *world, run func() *nodeProcess)) {
	t.Parallel()
	for language, programs := range map[string][]string{"sh": {"sh", "curl", "jq"}, "python": {"python3"}} {
		t.Run(language, func(t *testing.T) {
			for _, program := range programs {
				if _, err := exec.LookPath(program); err != nil {
					t.Skip(err)
				}
			}
			w := nodeWorld(t, withPolicy("Approve and deploy\n    execute: {executor: target}", "Approve and deploy\n    execute: caller"))
			page, err := os.ReadFile("../../../../docs/guides/agents.md")
			w.must(err)
			_, rest, found := strings.Cut(string(page), "```"+language+"\n")
			if !found {
				t.Fatal("the page has no such snippet")
			}
			snippet, _, _ := strings.Cut(rest, "```")
			dir := t.TempDir()
			// A link, since a script that was just written can be busy while other tests start programs.
			echo, err := exec.LookPath("echo")
			w.must(err)
			w.must(os.Symlink(echo, filepath.Join(dir, "deploy")))
			story(w, func() *nodeProcess { return w.nodeStart(w.url, dir, programs[0], "-c", snippet) })
		})
	}
}

func (w *world) nodeWantDeploys(output string, want int) {
	w.Helper()
	if got := strings.Count("\n"+output, "\n4.2.0\n"); got != want {
		w.Errorf("it deployed %d times, want %d", got, want)
	}
}

func TestTheDocumentedSnippetsActOnceHoweverOftenTheyRun(t *testing.T) {
	nodeOnEachSnippet(t, func(w *world, run func() *nodeProcess) {
		agent := run()
		w.approve(ann, w.card(support, w.nodePending("orders.refund")))
		id := w.nodePending("deploy.release")
		w.approve(pat, w.card(oncall, id))
		w.nodeWantDeploys(agent.succeeds(), 1)
		w.wantState(id, client.Executed)

		output := run().fails()
		w.nodeWantDeploys(output, 0)
		w.wantText("the second run", output, "Do not repeat it")
		w.wantEffects(1)
	})
}

func TestTheDocumentedSnippetsRunNothingThatIsRejectedOrWithoutTheGate(t *testing.T) {
	nodeOnEachSnippet(t, func(w *world, run func() *nodeProcess) {
		agent := run()
		w.decide(ann, w.card(support, w.nodePending("orders.refund")), "Reject", "wrong_target", "Not that order")
		w.decide(pat, w.card(oncall, w.nodePending("deploy.release")), "Reject", "wrong_target", "Not that version")
		output := agent.fails()
		w.nodeWantDeploys(output, 0)
		w.wantText("the output", output, "Not that order", "Not that version")

		w.wantEffects(0) // which stops the gate
		w.nodeWantDeploys(run().fails(), 0)
	})
}
