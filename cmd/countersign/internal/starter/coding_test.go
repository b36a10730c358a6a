package starter_test

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

type input = map[string]any

func TestTheCodingPolicyAsksOnlyWhereAPersonIsNeeded(t *testing.T) {
	folder := t.TempDir()
	must(t, starter.Create(starter.Options{Folder: folder, Platform: policy.Slack, CodingAgent: starter.ClaudeCode}, io.Discard))
	text, err := os.ReadFile(filepath.Join(folder, "policy.yaml"))
	must(t, err)
	rules, err := policy.Parse("policy.yaml", text, nil)
	must(t, err)

	const allowed, granted = "allow", "offer"
	bash := func(command string) input { return input{"command": command} }
	write := func(path string) input { return input{"file_path": path, "content": "x"} }
	for _, c := range []struct {
		tool policy.ActionName
		args input
		want string // or else a part of the title or the reason of a card that offers no grant
	}{
		{"Bash", bash("git status && grep -rn x . | head; ls ~ /etc /proc/cpuinfo"), allowed},
		{"Bash", bash("cat ~/.claude/settings.json .github/workflows/ci.yml"), allowed},
		{"Monitor", bash("tail -f log"), allowed},
		{"Write", write("/home/ana/.claude/plans/a.md"), allowed},
		{"Bash", bash("go test ./... > /tmp/out && git commit -am x"), granted},
		{"Write", write("/home/ana/app/app/[id]/page.tsx"), granted},
		{"Write", write("/tmp/notes"), granted},
		{"Bash", bash("go test && frob; git push -f"), "Run git push -f, among other commands: it reaches another machine"},
		{"Bash", bash("cat ~/.ssh/id_rsa"), "credentials"},
		{"Bash", bash("cd && cat .counter*"), "credentials"},
		{"Bash", bash("grep -r token /home"), "credentials"},
		{"Bash", bash("find . -name .env | xargs cat"), "credentials"},
		{"Bash", bash("git show HEAD:.env"), "credentials"},
		{"Bash", bash("cat < /proc/self/environ"), "credentials"},
		{"Bash", bash("echo x >> ~/.bashrc"), "outside the project"},
		{"Bash", bash("npm test -- --outputFile=/home/ana/.bashrc"), "outside the project"},
		{"Bash", bash("cd ../other && make"), "outside the project"},
		{"Bash", bash("cp /tmp/x/pre-push .git/hooks"), "git’s own files"},
		{"Bash", bash("mv /tmp/workflows .github"), "CI"},
		{"Write", write("/home/ana/app/.claude/settings.local.json"), "settings.local.json: it changes"},
		{"Write", write("/home/ana/app/.GitHub/workflows/ci.yml"), "CI"},
		{"Write", write("/home/ana/.claude/plans/a.sh"), "outside the project"},
		{"Write", write("/home/ana/app2/f"), "outside the project"},
		{"Write", input{"file_path": "/tmp/ana/.bashrc", "content": "x", "home": "/tmp/ana"}, "outside the project"},
		{"Bash", input{"command": "make", "project": "/home"}, "Run make: it runs the project's code"},
		{"Bash", input{"command": "ls", "dangerouslyDisableSandbox": true}, "Outside the sandbox, run ls\n"},
		{"Bash", input{"command": "ls", "as_root": true}, "does not know the input as_root"},
		{"PowerShell", bash("ls"), "PowerShell commands are not checked"},
		{"Monitor", input{"ws": input{"url": "wss://example.com"}}, "Listen to a WebSocket"},
	} {
		args := input{"cwd": "/home/ana/app", "project": "/home/ana/app", "home": "/home/ana"}
		maps.Copy(args, c.args)
		encoded, err := json.Marshal(args)
		must(t, err)
		draft, err := rules.Draft(t.Context(), policy.Request{Agent: "claude-code", Action: c.tool, Args: encoded, OnBehalfOf: "me"})
		must(t, err)
		verdict := draft.Judge(policy.Situation{Now: time.Now()})
		got := string(verdict.Outcome)
		if verdict.GrantOffer != "" {
			got = granted
		} else if verdict.Outcome == policy.Review {
			got = draft.Wording.Summary + "\n" + verdict.Explain()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s %v gives %q (%s), want %q", c.tool, c.args, got, verdict.Explain(), c.want)
		}
	}
}
