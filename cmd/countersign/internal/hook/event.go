package hook

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

type eventName string

// The events of Claude Code. Codex has the first two.
const (
	preToolUse         eventName = "PreToolUse"
	postToolUse        eventName = "PostToolUse"
	postToolUseFailure eventName = "PostToolUseFailure"
)

// The events of Gemini CLI.
const (
	beforeTool eventName = "BeforeTool"
	afterTool  eventName = "AfterTool"
)

// event is what an agent writes to a hook's standard input.
type event struct {
	Name     eventName      `json:"hook_event_name"`
	Session  string         `json:"session_id"`
	Cwd      string         `json:"cwd"`
	Tool     string         `json:"tool_name"`
	Input    jsontext.Value `json:"tool_input"`
	Response jsontext.Value `json:"tool_response"`
	// ToolUseID is missing from Gemini CLI's events.
	ToolUseID string `json:"tool_use_id"`

	// Only Claude Code sends these.
	Error       string `json:"error"`
	IsInterrupt bool   `json:"is_interrupt"`

	// Only Codex sends these.
	Turn     string `json:"turn_id"`
	ParentID string `json:"parent_tool_use_id"`
	IsRemote bool   `json:"tool_target_is_remote"`
}

// readEvent gives up on an input that is never closed, because an agent may let the call through if a hook times out.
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
	return e, e.check()
}

func (e event) check() error {
	switch e.Name {
	case preToolUse, postToolUse, postToolUseFailure:
		if e.Tool == "" || e.ToolUseID == "" {
			return errors.New("tool_name and tool_use_id are required")
		}
	case beforeTool, afterTool:
		if e.Tool == "" {
			return errors.New("tool_name is required")
		}
	default:
		return fmt.Errorf("hook_event_name must be %s, %s, %s, %s or %s",
			preToolUse, postToolUse, postToolUseFailure, beforeTool, afterTool)
	}
	return nil
}

// dialect tells the agents apart by what they send, so that one command line serves them all.
func (e event) dialect() dialect {
	switch {
	case e.Name == beforeTool || e.Name == afterTool:
		return gemini{e}
	case e.Turn != "":
		return codex{e}
	default:
		return claudeCode{e}
	}
}

// note returns a reply that only adds to what the model reads.
func (e event) note(text string) *reply {
	if text == "" {
		return nil
	}
	return &reply{Details: &details{Event: e.Name, Context: text}}
}
