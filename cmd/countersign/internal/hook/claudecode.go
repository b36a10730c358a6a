package hook

import (
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

// Claude Code's tools that run commands. Codex also calls its shell tool Bash.
const (
	bash       = "Bash"
	powerShell = "PowerShell"
	monitor    = "Monitor"
)

type claudeCode struct{ event }

func (claudeCode) project() string { return os.Getenv("CLAUDE_PROJECT_DIR") }

func (e claudeCode) call() (call, error) {
	c, err := newCall(e.event)
	input := e.fileInput()
	if err != nil || input == "" {
		return c, err
	}
	// Claude Code trims a path, and reads ~ as the home folder.
	name := strings.TrimSpace(c.input.text(input))
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return c, fmt.Errorf("%s: %w", input, err)
		}
		name = home + name[1:]
	}
	return c.onFile(input, name)
}

// fileInput names the input that holds a built-in tool's path. The paths of an MCP tool may be another machine's.
func (e claudeCode) fileInput() string {
	switch e.Tool {
	case "Read", "Write", "Edit", "MultiEdit":
		return "file_path"
	case "NotebookEdit":
		return "notebook_path"
	case "Glob", "Grep":
		return "path"
	default:
		return ""
	}
}

// checkEdit accepts any edit, since Claude Code replaces the whole input.
func (claudeCode) checkEdit(_, _ members) error { return nil }

func (e claudeCode) allow(a approval) (*reply, error) {
	allowed := details{Event: preToolUse, Permission: "allow", Reason: a.reason(), Context: a.editNote}
	if !sameValue(a.input, e.Input) {
		allowed.UpdatedInput = a.input
	}
	return &reply{Details: &allowed}, nil
}

func (e claudeCode) ended() (ending, error) {
	end := ending{
		keys:         []string{e.ToolUseID},
		actions:      []string{e.Tool},
		result:       e.result(),
		maybeBlocked: e.Name == postToolUseFailure,
	}
	if e.Tool == monitor { // a matcher that names Bash and not Monitor gets the call as Bash
		end.actions = append(end.actions, bash)
	}
	return end, nil
}

func (e claudeCode) result() ask.Result {
	var response struct {
		Interrupted bool `json:"interrupted"`
	}
	_ = json.Unmarshal(e.Response, &response, jsontext.AllowInvalidUTF8(true)) // each tool has a shape of its own
	switch {
	case e.IsInterrupt || response.Interrupted:
		return ask.Result{Error: interrupted}
	case e.Name == postToolUse:
		return ask.Result{}
	case e.Tool != bash && e.Tool != powerShell:
		return ask.Result{Error: toolError}
	}
	for _, wording := range []string{"Exit code %d", "Command exited with non-zero status code %d"} {
		var code int
		if _, err := fmt.Sscanf(e.Error, wording, &code); err == nil {
			return ask.Result{ExitCode: &code}
		}
	}
	return ask.Result{Error: toolError}
}

// warn fails, since Claude Code then shows the model both the failure and the tool's result.
func (claudeCode) warn(failure error) (*reply, error) { return nil, failure }
