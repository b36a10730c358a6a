// Package hook answers the hook events of coding agents: Claude Code, Codex and Gemini CLI.
//
// Before a tool call it proposes the call, waits, and claims the approval. After the call it reports the outcome.
// That flow is the same for every agent. What differs is in a [dialect], which has a file of its own.
package hook

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

const (
	// Block is the exit code that stops a tool call in every agent. Codex and Gemini CLI also need a reason on
	// standard error.
	Block = 2
	// DefaultWait ends inside the ten minutes that the printed settings give a hook.
	DefaultWait = 9 * time.Minute

	readTimeout = 10 * time.Second
)

// A dialect is one event, as one agent means it.
type dialect interface {
	// project returns the folder in which the agent was started, or "" if that is not known.
	project() string
	// call works out what the tool is about to do.
	call() (call, error)
	// checkEdit refuses an approved input that the agent would not run as it stands.
	checkEdit(asked, approved members) error
	// allow returns the reply that lets the call go ahead. Nil stands for no reply.
	allow(a approval) (*reply, error)

	// ended describes a call that is over.
	ended() (ending, error)
	// warn tells the model of a failure after a call, by a reply or by an error.
	warn(failure error) (*reply, error)
}

// reply is what a hook prints.
type reply struct {
	Decision string   `json:"decision,omitzero"`
	Details  *details `json:"hookSpecificOutput,omitzero"`
}

type details struct {
	Event        eventName      `json:"hookEventName"`
	Permission   string         `json:"permissionDecision,omitzero"`
	Reason       string         `json:"permissionDecisionReason,omitzero"`
	UpdatedInput jsontext.Value `json:"updatedInput,omitzero"`
	ToolInput    jsontext.Value `json:"tool_input,omitzero"`
	Context      string         `json:"additionalContext,omitzero"`
}

// Answer reads one event and acts on it. The model reads its error, with which the hook must exit with [Block].
func Answer(ctx context.Context, q ask.Question, in io.Reader, out io.Writer) error {
	e, err := readEvent(ctx, in)
	if err != nil {
		return fmt.Errorf("the hook could not read its event; stop, and tell the user: %w", err)
	}
	if e.Name != preToolUse && e.Name != beforeTool {
		return after(ctx, e, q.Gate, out)
	}
	return advise(before(ctx, e, q, out), "Countersign blocked this tool call. Do not do it another way; "+
		"unless you are told above what to change, stop and tell the user.")
}

// advise adds what the model should do about an error.
func advise(err error, advice string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

func (r *reply) write(out io.Writer) error {
	if r == nil {
		return nil
	}
	return json.MarshalWrite(out, r, jsontext.AllowInvalidUTF8(true))
}
