// Package claudecode answers Claude Code's hook events.
package claudecode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

const (
	// Block is the only exit code that stops a tool call. After any other, Claude Code goes ahead.
	Block = 2
	// DefaultWait ends inside the ten minutes that Claude Code gives a hook.
	DefaultWait = 9 * time.Minute

	readTimeout = 10 * time.Second
)

type eventName string

const (
	preToolUse         eventName = "PreToolUse"
	postToolUse        eventName = "PostToolUse"
	postToolUseFailure eventName = "PostToolUseFailure"
)

// The tools that run commands.
const (
	bash       = "Bash"
	powerShell = "PowerShell"
	monitor    = "Monitor"
)

type event struct {
	Name      eventName `json:"hook_event_name"`
	Session   string    `json:"session_id"`
	Cwd       string    `json:"cwd"`
	Tool      string    `json:"tool_name"`
	ToolUseID string    `json:"tool_use_id"`

	Input       jsontext.Value `json:"tool_input"`
	Response    jsontext.Value `json:"tool_response"`
	Error       string         `json:"error"`
	IsInterrupt bool           `json:"is_interrupt"`
}

// Answer reads one event and acts on it. The model reads its error, with which the hook must exit with [Block].
func Answer(ctx context.Context, q ask.Question, in io.Reader, out io.Writer) error {
	e, err := readEvent(ctx, in)
	switch {
	case err != nil:
		return fmt.Errorf("the hook could not read its event; stop, and tell the user: %w", err)
	case e.Name == preToolUse:
		return advise(e.gate(ctx, q, out), "Countersign blocked this tool call. Do not do it another way; "+
			"unless you are told above what to change, stop and tell the user.")
	default:
		return advise(e.report(ctx, q.Gate), "The tool call itself is over, so do not repeat it. "+
			"Tell the user that Countersign could not record it.")
	}
}

func advise(err error, advice string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

// readEvent gives up on an input that is never closed, because Claude Code lets the call through if a hook times out.
func readEvent(ctx context.Context, in io.Reader) (event, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	text, err := ask.ReadInput(ctx, in)
	if err != nil {
		return event{}, err
	}
	// Output that was cut short can hold half a character. The input stays raw, and is checked when it is used.
	var e event
	if err := json.Unmarshal(text, &e, jsontext.AllowInvalidUTF8(true)); err != nil {
		return event{}, err
	}
	switch {
	case e.Name != preToolUse && e.Name != postToolUse && e.Name != postToolUseFailure:
		return event{}, fmt.Errorf("hook_event_name must be %s, %s or %s", preToolUse, postToolUse, postToolUseFailure)
	case e.Tool == "" || e.ToolUseID == "":
		return event{}, errors.New("tool_name and tool_use_id are required")
	}
	return e, nil
}
