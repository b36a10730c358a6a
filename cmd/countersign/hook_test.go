//go:build unix

package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
)

func hookEvent(name, id, tool, input string, more ...string) string {
	return fmt.Sprintf(`{"hook_event_name": %q, "session_id": "s", "cwd": "/app", "permission_mode": "default", "tool_use_id": %q, "tool_name": %q, "tool_input": %s%s}`,
		name, id, tool, input, strings.Join(append([]string{""}, more...), ", "))
}

func (a agentSide) before(id, tool, input string, flags ...string) *process {
	return a.start(hookEvent("PreToolUse", id, tool, input), append([]string{"hook"}, flags...)...)
}

// allows returns the updated input, if there is one.
func (p *process) allows() string {
	p.Helper()
	var answer struct {
		HookSpecificOutput struct {
			HookEventName, PermissionDecision string
			UpdatedInput                      json.RawMessage
		}
	}
	p.must(json.Unmarshal([]byte(p.exits(0)), &answer))
	if got := answer.HookSpecificOutput; got.HookEventName != "PreToolUse" || got.PermissionDecision != "allow" {
		p.Errorf("the hook answered %+v", got)
	}
	return string(answer.HookSpecificOutput.UpdatedInput)
}

func (p *process) blocks(stderr ...string) {
	p.Helper()
	if out := p.exits(2, stderr...); out != "" {
		p.Errorf("the hook printed %q", out)
	}
}

func (a agentSide) writeIn(cwd, path string) *process {
	event := hookEvent("PreToolUse", rand.Text(), "Write", fmt.Sprintf(`{"file_path": %q, "content": "x"}`, path))
	return a.start(strings.Replace(event, `"/app"`, strconv.Quote(cwd), 1), "hook")
}

// linkedProject returns a folder in which link leads to real, and dangling to a file that is not there yet.
func (a agentSide) linkedProject() string {
	project, err := filepath.EvalSymlinks(a.TempDir())
	a.must(err)
	a.must(os.Mkdir(project+"/real", 0o700))
	a.must(os.Symlink("real", project+"/link"))
	a.must(os.Symlink("link/new", project+"/dangling"))
	return project
}

func TestThePolicySeesOneNameForAFile(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	project := g.linkedProject()
	for _, c := range []struct{ cwd, given, seen, handedBack string }{
		{"/app", "//app/a", "/app/a", "/app/a"},
		{"/app", "/app/src/.././/b ", "/app/b", "/app/b"},
		{"//app/src/", "../c", "/app/c", "/app/c"},
		{"/app", "/app/[...slug]/d", "/app/[...slug]/d", ""},
		{project, project + "/link/sub/e", project + "/real/sub/e", ""},
		{project, "dangling", project + "/real/new", project + "/dangling"},
		{`C:\app`, `c:/app\src\..\\f`, `C:\app\f`, `C:\app\f`},
		{`C:\app`, `\\?\C:\app\g`, `C:\app\g`, `C:\app\g`},
		{`C:\app`, `/c/app/h`, `C:\app\h`, `C:\app\h`},
		{`C:\app`, `\app\i`, `C:\app\i`, `C:\app\i`},
		{`c:\app`, `.\j`, `C:\app\j`, `C:\app\j`},
		{`C:\app`, `\\?\UNC\host\share\..\k`, `\\host\share\k`, `\\host\share\k`},
	} {
		p := g.writeIn(c.cwd, c.given)
		g.approve("Create or overwrite " + c.seen)
		var want string
		if c.handedBack != "" {
			want = fmt.Sprintf(`{"content":"x","file_path":%q}`, c.handedBack)
		}
		if got := p.allows(); got != want {
			t.Errorf("for %s the input is %s, want %s", c.given, got, want)
		}
	}
	for _, alias := range []string{`C:\app\.env.`, `C:\app \.env`, `C:\app\.env::$DATA`, `C:.env`, `\\.\pipe\x`} {
		g.writeIn(`C:\app`, alias).blocks("plain path")
	}
	g.must(os.Symlink("loop", project+"/loop"))
	g.writeIn(project, "loop").blocks("too many symbolic links")
	g.writeIn(project, strings.Repeat("a/", 3000)).blocks("at most")
}

func TestTheStarterPolicyDeniesARoundaboutPathFromAnyCaller(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.ClaudeCode, nil)
	for _, path := range []string{"//app/.env", "/app/src/../.env", "/app//.env", ".env", `C:\app\src\..\.env`} {
		args := fmt.Sprintf(`{"file_path": %q, "content": "x", "cwd": "/app"}`, path)
		g.start("", "propose", "--wait", "0", "Write", args).exits(1, "plain path")
	}
}

func TestALinkThatMovesDuringTheReviewBlocksTheCall(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	project := g.linkedProject()
	p := g.writeIn(project, "link/a")
	g.card(project + "/real/a")
	g.must(os.Remove(project + "/link"))
	g.must(os.Symlink(".", project+"/link"))
	id := g.approve(project + "/real/a")
	p.blocks("does not lead to the file that was approved")
	g.wantState(id, client.Withdrawn, "")
}

// hookSettings returns the JSON that `init` printed, with this gate's address.
func (g *liveGate) hookSettings() string {
	return strings.ReplaceAll(regexp.MustCompile(`(?ms)^{.*`).FindString(g.steps), "http://127.0.0.1:8080", g.url)
}

// printedHook returns the matcher and the command that `init` printed for an event.
func (g *liveGate) printedHook(event string) (tools []string, command string) {
	var printed struct {
		Hooks map[string][]struct {
			Matcher string
			Hooks   []struct{ Command string }
		}
	}
	g.must(json.Unmarshal([]byte(g.hookSettings()), &printed))
	entry := printed.Hooks[event][0]
	return strings.Split(entry.Matcher, "|"), entry.Hooks[0].Command
}

func TestEveryToolThatRunsCommandsIsGatedAndReported(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	for _, c := range []struct{ before, after, input, summary string }{
		{"PowerShell", "PowerShell", `{"command": "Get-Date", "timeout": 5}`, "In PowerShell, run Get-Date"},
		{"Monitor", "Monitor", `{"command": "tail -f a", "description": "d", "timeout_ms": 5}`, "Run and watch tail -f a"},
		{"Monitor", "Monitor", `{"ws": {"url": "wss://example.com"}, "description": "d"}`, "Listen to a WebSocket"},
		{"Bash", "Monitor", `{"command": "tail -f b", "description": "d"}`, "Run tail -f b"},
	} {
		for _, event := range []string{"PreToolUse", "PostToolUse", "PostToolUseFailure"} {
			if tools, _ := g.printedHook(event); !slices.Contains(tools, c.after) {
				t.Errorf("the matcher of %s lacks %s", event, c.after)
			}
		}
		key := rand.Text()
		p := g.before(key, c.before, c.input)
		id := g.approve(c.summary)
		p.allows()
		g.start(hookEvent("PostToolUse", key, c.after, c.input), "hook").exits(0)
		g.wantState(id, client.Executed, "{}")
	}

	p := g.before("fails", "PowerShell", `{"command": "exit 3"}`)
	id := g.approve("run exit 3")
	p.allows()
	g.start(hookEvent("PostToolUseFailure", "fails", "PowerShell", "{}", `"error": "Exit code 3"`), "hook").exits(0)
	g.wantState(id, client.Executed, `{"exit_code":3}`)
}

func TestInATeamDevelopersReviewRoutineWorkAndAColleagueTheRest(t *testing.T) {
	t.Parallel()
	const colleague = "1100000000000000004"
	g, home := startGateFor(t, starter.ClaudeCode, nil, colleague), t.TempDir()
	g.must(os.WriteFile(filepath.Join(home, ".countersign-token"), []byte(g.token), 0o600))
	_, hook := g.printedHook("PreToolUse")
	fire := func(key, command string) *process {
		event := hookEvent("PreToolUse", key, "Bash", `{"command": "`+command+`"}`)
		return g.startProgram("sh", event, "-c", "HOME=$0; export CLAUDE_PROJECT_DIR=/app; "+hook, home)
	}

	p := fire("t1", "make")
	own := g.guild.WaitMessage(discordtest.DirectChannel(reviewer), "Run make")
	g.must(g.guild.Press(reviewer, own, "Allow up to 1000 for 8h").Err)
	g.must(g.guild.Submit(g.guild.WaitModal(reviewer), nil).Err)
	p.allows()
	fire("t2", "go test ./...").allows()

	p = fire("t3", "git push")
	card, id := g.card("Run git push")
	g.approve("Run git push")
	g.guild.WaitPrivateReply(reviewer, "proposed on your behalf")
	g.wantState(id, client.Pending, "")
	g.must(g.guild.Press(colleague, card, card.Buttons[0]).Err)
	p.allows()
}

func TestThePrintedHookSettingsGateACall(t *testing.T) {
	t.Parallel()
	g, home := startGate(t), t.TempDir()
	g.must(os.WriteFile(filepath.Join(home, ".countersign-token"), []byte(g.token), 0o600))
	stranger := agentSide{TB: t, folder: g.folder}
	fire := func(name, prefix string, more ...string) *process {
		_, command := g.printedHook(name)
		return stranger.startProgram("sh", hookEvent(name, "t1", "Bash", `{"command": "make clean", "timeout": 1.0}`, more...), "-c", `HOME=$0; `+prefix+command, home)
	}
	fire("PreToolUse", "PATH=$0; ").blocks("not found")

	p := fire("PreToolUse", "")
	id := g.approve("Run make clean", "/app")
	if updated := p.allows(); updated != "" {
		t.Errorf("the input was changed to %s", updated)
	}
	fire("PreToolUse", "").blocks("is executing")
	fire("PostToolUse", "", `"tool_response": {"stdout": "canary \ud83d", "interrupted": false}`).exits(0)
	g.wantState(id, client.Executed, "{}")

	// The same command in another call is asked about anew, and can be rejected.
	p = g.before("t2", "Bash", `{"command": "make clean", "description": "once more"}`)
	g.reject("once more", "use make tidy")
	p.blocks("use make tidy", "Do not do it another way")
}

func TestTheHookHandsBackAnEditAndFindsItAgain(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	p := g.before("t1", "Bash", `{"command": "rm -r /", "timeout": 5}`)
	g.fillIn("rm -r /", "Edit", map[string]string{"arg_0": "rm -r build"})
	id := g.approve("Run rm -r build")
	updated := p.allows()
	if updated != `{"command":"rm -r build","timeout":5}` {
		t.Errorf("the input is %s", updated)
	}
	g.start(hookEvent("PostToolUseFailure", "t1", "Bash", updated, `"error": "Exit code 1\ncanary"`), "hook").exits(0)
	g.wantState(id, client.Executed, `{"exit_code":1}`)
}

func TestEachFileToolHasACard(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	for tool, c := range map[string]struct {
		input string
		shows []string
	}{
		"Write":        {`{"file_path": "/app/w", "content": "new"}`, []string{"Create or overwrite /app/w"}},
		"Edit":         {`{"file_path": "/app/e", "old_string": "a\nold", "new_string": "a\nnew", "replace_all": true}`, []string{"Edit /app/e, at every match", "- old", "+ new"}},
		"MultiEdit":    {`{"file_path": "/app/m", "edits": [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "d"}]}`, []string{"edits to /app/m", "- c", "+ d"}},
		"NotebookEdit": {`{"notebook_path": "/app/n", "new_source": "1", "cell_id": "c"}`, []string{"In /app/n, replace a cell"}},
		"Bash":         {`{"command": "a\nb", "dangerouslyDisableSandbox": true}`, []string{"Run a long command", "outside Claude Code's sandbox"}},
	} {
		p := g.before(tool, tool, c.input)
		card, _ := g.card(c.shows[0])
		g.wantText(card.Text, c.shows...)
		g.approve(c.shows[0])
		p.allows()
	}
}

func TestTheHookFillsInDefaultsAndKeepsSecrets(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	if updated := g.before("t1", "Fetch", `{"password": "canary", "n": 9007199254740993}`).allows(); updated != `{"n":9007199254740993,"password":"canary","retries":3}` {
		t.Errorf("the input is %s", updated)
	}
	g.start(hookEvent("PostToolUseFailure", "t1", "Fetch", "{}", `"error": "x", "is_interrupt": true`), "hook").exits(0)
	g.wantState(g.idOf("t1"), client.Executed, `{"error":"it was interrupted"}`)
}

func TestTheHookBlocksWhateverGoesWrong(t *testing.T) {
	t.Parallel()
	g := startGate(t)
	p := g.before("stopped", "Bash", `{"command": "stopped"}`)
	_, id := g.card("stopped")
	g.must(p.Process.Signal(syscall.SIGTERM))
	p.blocks("was withdrawn")
	g.wantState(id, client.Withdrawn, "")

	g.before("slow", "Bash", `{"command": "slow"}`, "--wait", "2s").blocks("was withdrawn", "ran out")
	g.before("t", "Unknown", `{}`).blocks("is denied")
	g.before("x", "Bash", `{"command": "ls", "novel": 1}`).blocks("novel")
	g.before("x", "Bash", `{"command": "ls", "cwd": "/"}`).blocks("cwd of its own")
	g.before("x", "Bash", `{"command": "\ud83d"}`).blocks("valid Unicode")
	g.before("x", "Bash", `null`).blocks("is an object")
	g.before("x", "remote", `{}`).blocks("execute: caller")
	g.before("", "Fetch", `{}`).blocks("tool_use_id")
	g.before("x", "Fetch", `{}`, "--wiat", "1m").blocks("unknown flag", "tell the user")
	g.start("", "hook").blocks("could not read")
	g.start(hookEvent("Stop", "x", "Fetch", "{}"), "hook").blocks("hook_event_name")
	agentSide{TB: t}.before("x", "Fetch", `{}`).blocks("COUNTERSIGN_URL")

	g.start(hookEvent("PostToolUse", "x", "Bash", `{"command": "ls"}`), "hook").blocks("without an approval", "do not repeat it")
	g.start(hookEvent("PostToolUseFailure", "x", "Bash", `{"command": "ls"}`), "hook").exits(0)
	g.wantNoProposal("x")
}

// BenchmarkHookStartUp runs the whole process for a command that the starter policy allows, in turns with an empty Go program.
func BenchmarkHookStartUp(b *testing.B) {
	g, bin := startGateFor(b, starter.ClaudeCode, nil), b.TempDir()
	source := filepath.Join(bin, "empty.go")
	g.must(os.WriteFile(source, []byte("package main\n\nfunc main() {}\n"), 0o600))
	for name, from := range map[string]string{"empty": source, "countersign": "."} {
		if out, err := exec.Command("go", "build", "-o", filepath.Join(bin, name), from).CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	}
	b.Setenv("CLAUDE_PROJECT_DIR", "/app")
	took := map[string][]time.Duration{}
	measure := func(label, program string, args ...string) {
		event := hookEvent("PreToolUse", rand.Text(), "Bash", `{"command": "git status --short | head -20"}`)
		began := time.Now()
		g.startProgram(filepath.Join(bin, program), event, args...).exits(0)
		took[label] = append(took[label], time.Since(began))
	}
	for b.Loop() {
		measure("empty", "empty")
		measure("start", "countersign", "hook", "--help")
		measure("hook", "countersign", "hook")
	}
	medians := map[string]float64{}
	for label, times := range took {
		slices.Sort(times)
		medians[label] = times[len(times)/2].Seconds() * 1000
		b.ReportMetric(medians[label], label+"-ms")
	}
	b.ReportMetric(medians["hook"]/medians["empty"], "hook/empty")
	b.ReportMetric(0, "ns/op")
}
