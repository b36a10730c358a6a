//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
)

func patchOf(hunks string) string { return "*** Begin Patch\n" + hunks + "\n*** End Patch" }

// codex sends an event of Codex, which was started in the agent's folder.
func (a agentSide) codex(name, id, cwd, tool, command string, more ...string) *process {
	event := hookEvent(name, id, tool, fmt.Sprintf(`{"command": %q}`, command), append(more, `"turn_id": "1"`)...)
	return a.start(strings.Replace(event, `"/app"`, strconv.Quote(cwd), 1), "hook")
}

// gemini sends an event of Gemini CLI, for a user whose home is the agent's folder.
func (a agentSide) gemini(name, tool, input, response string) *process {
	event := fmt.Sprintf(`{"hook_event_name": %q, "session_id": "s", "cwd": "/app", "tool_name": %q, "tool_input": %s, "tool_response": %s}`,
		name, tool, input, response)
	return a.startProgram("env", event, "HOME="+a.folder, "XDG_CACHE_HOME=", "countersign", "hook")
}

type hookArguments struct {
	Cwd, Project string
	Files        []string
}

func (g *liveGate) argumentsOf(id string) (action string, args hookArguments) {
	g.Helper()
	p, err := g.api.Get(g.Context(), id)
	g.must(err)
	g.must(json.Unmarshal(p.Args, &args))
	return p.Action, args
}

func TestThePolicySeesEveryFileOfAPatch(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.Codex, nil)
	project := g.linkedProject()
	g.folder = project
	for i, c := range []struct {
		tool, command string
		files         []string
	}{
		{
			"apply_patch",
			patchOf("*** Add File: link/a\n+*** Add File: text\n  *** Delete File: ~/b \r\n*** Update File: x/../c\n*** Move to: /elsewhere/d\n@@\n-1\n+2"),
			[]string{"/elsewhere/d", project + "/c", project + "/real/a", project + "/~/b"},
		},
		{"apply_patch", patchOf("*** Delete File: dangling"), []string{project + "/dangling", project + "/real/new"}},
		{"Bash", "cd link && apply_patch <<'EOF'\n" + patchOf("*** Add File: e\n+$x") + "\nEOF\n", []string{project + "/real/e"}},
		{"Bash", "apply_patch <<EOF\n" + patchOf("*** Add File: f\n+x") + "\nEOF", []string{project + "/f"}},
		// These do more than apply a patch, so they stay commands.
		{"Bash", "apply_patch <<EOF\n" + patchOf("*** Add File: g\n+$(make g)") + "\nEOF", nil},
		{"Bash", "apply_patch <<'EOF'\n" + patchOf("*** Add File: h\n+x") + "\nEOF\nmake h\nEOF", nil},
		{"Bash", "apply_patch <<'EOF' && make i\n" + patchOf("*** Add File: i\n+x") + "\nEOF", nil},
	} {
		key := strconv.Itoa(i)
		p := g.codex("PreToolUse", key, project, c.tool, c.command)
		id := g.approveNew(i)
		if reply := p.exits(0); reply != "" {
			t.Errorf("Codex would take %s for a failure", reply)
		}
		action, args := g.argumentsOf(id)
		if !slices.Equal(args.Files, c.files) || (action == "Bash") != (c.files == nil) || args.Project != project {
			t.Errorf("%q was proposed as %s with %+v", c.command, action, args)
		}
		g.codex("PostToolUse", key, project, c.tool, c.command).exits(0)
		g.wantState(id, client.Executed, "{}")
	}

	g.codex("PreToolUse", "x", project, "apply_patch", patchOf("")).blocks("names no file")
	g.codex("PreToolUse", "x", project, "apply_patch", patchOf("*** Add File:  /a")).blocks("starts with a space")
	g.codex("PreToolUse", "x", project, "apply_patch", "", `"tool_target_is_remote": true`).blocks("another machine")
	g.before("x", "Bash", `{"command": "ls", "project": "/"}`).blocks("project")
	g.start(hookEvent("PreToolUse", "x", "apply_patch", `{"command": "", "files": []}`, `"turn_id": "1"`), "hook").blocks("files of its own")
}

// approveNew approves the card that follows so many others.
func (g *liveGate) approveNew(earlier int) (id string) {
	g.Helper()
	cards := g.guild.WaitMessages(cardChannel, func(cards []discordtest.Message) bool { return len(cards) > earlier })
	return g.approve(cards[earlier].Text)
}

func TestAPatchIsNotCoveredByAShellCallThatHeldAnother(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.Codex, nil)
	patch, parent := patchOf("*** Add File: a\n+x"), `"parent_tool_use_id": "outer"`
	p := g.codex("PreToolUse", "outer", "/app", "Bash", "apply_patch <<'EOF'\n"+patch+"\nEOF")
	g.approve("Patch /app/a")
	p.exits(0)
	g.codex("PreToolUse", "same", "/app", "apply_patch", patch, parent).exits(0)
	g.wantNoProposal("same")

	p = g.codex("PreToolUse", "other", "/app/sub", "apply_patch", patch, parent)
	g.reject("/app/sub/a", "not there")
	p.blocks("not there")
}

func TestAnEditThatCodexCannotTakeBlocksTheCall(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.Codex, strings.NewReplacer("button: Approve and patch", "editable: [command]").Replace)
	for _, c := range []struct{ tool, command, file, edit, refusal string }{
		{"apply_patch", patchOf("*** Add File: a\n+x"), "/app/a", patchOf("*** Add File: other\n+edit-a"), "does not touch the files"},
		{"Bash", "apply_patch <<'EOF'\n" + patchOf("*** Add File: b\n+x") + "\nEOF", "/app/b", patchOf("*** Add File: b\n+edit-b"), "apply_patch tool"},
	} {
		p := g.codex("PreToolUse", c.tool, "/app", c.tool, c.command)
		g.fillIn(c.file, "Edit", map[string]string{"arg_0": c.edit})
		id := g.approve("+edit-"+c.file[len("/app/"):], c.file)
		p.blocks(c.refusal)
		g.wantState(id, client.Withdrawn, "")
	}
}

func TestEachOfGeminisCallsIsAskedAboutAndReported(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.Gemini, nil)
	const input = `{"command": "unheard-of", "dir_path": "sub"}`
	for i, c := range []struct{ response, result string }{
		{`{"llmContent": "Output: a\nExit Code: 1\nb\nProcess Group PGID: 7"}`, `{}`},
		{`{"llmContent": "Output: a\nExit Code: 128\nProcess Group PGID: 7"}`, `{"exit_code":128}`},
		{`{"llmContent": "Output: (empty)\nSignal: 9"}`, `{"signal":"killed"}`},
		{`{"llmContent": "Command was cancelled by user before it could complete."}`, `{"error":"it was interrupted"}`},
		{`{"llmContent": [], "error": {"message": "canary"}}`, `{"error":"the tool gave an error"}`},
	} {
		p := g.gemini("BeforeTool", "run_shell_command", input, "null")
		id := g.approveNew(i)
		g.wantText(p.exits(0), `{"decision":"allow"}`)
		if _, args := g.argumentsOf(id); args.Cwd != "/app/sub" || args.Project != "/app" {
			t.Errorf("the policy saw %+v", args)
		}
		g.gemini("AfterTool", "run_shell_command", input, c.response).exits(0)
		g.wantState(id, client.Executed, c.result)
	}
	g.wantText(g.gemini("AfterTool", "run_shell_command", input, "{}").exits(0), "additionalContext", "without an approval")
	g.gemini("BeforeTool", "write_file", `{"file_path": "src/%2e%2e/.git/config", "content": ""}`, "null").blocks("plain path")
}

func TestACallThatTheHookCannotKeepANoteOfIsBlocked(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.Gemini, nil)
	g.folder = g.TempDir()
	for _, cache := range []string{"/.cache", "/Library"} {
		g.must(os.WriteFile(g.folder+cache, nil, 0o600))
	}
	p := g.gemini("BeforeTool", "run_shell_command", `{"command": "unheard-of"}`, "null")
	id := g.approveNew(0)
	p.blocks("could not keep a note")
	g.wantState(id, client.Failed, `{"error":"the coding agent could not be answered"}`)
}

func TestAFailedCallOfClaudeCodeIsAnOrdinaryEvent(t *testing.T) {
	t.Parallel()
	g := startGateFor(t, starter.ClaudeCode, nil)
	for i, c := range []struct{ tool, input, failure, result string }{
		{"Bash", `{"command": "unheard-of"}`, `"error": "Exit code 128\nfatal"`, `{"exit_code":128}`},
		{"Bash", `{"command": "unheard-of"}`, `"error": "Exit code 137"`, `{"exit_code":137}`},
		{"Bash", `{"command": "unheard-of"}`, `"is_interrupt": true`, `{"error":"it was interrupted"}`},
		{"Edit", `{"file_path": "/app/a", "old_string": "a", "new_string": "b"}`, `"error": "Exit code 1"`, `{"error":"the tool gave an error"}`},
	} {
		key := strconv.Itoa(i)
		p := g.before(key, c.tool, c.input)
		id := g.approveNew(i)
		p.allows()
		g.start(hookEvent("PostToolUseFailure", key, c.tool, c.input, c.failure), "hook").exits(0)
		g.wantState(id, client.Executed, c.result)
	}
}
