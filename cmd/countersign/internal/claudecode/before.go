package claudecode

import (
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
	"github.com/countersign-bot/countersign/policy"
)

const (
	cwdArgument = "cwd"
	// maxQuoted is the longest edited input, in bytes, that is spelt out for the model.
	maxQuoted = 4000
)

type answer struct {
	Permission permission `json:"hookSpecificOutput"`
}

type permission struct {
	Event        eventName      `json:"hookEventName"`
	Decision     string         `json:"permissionDecision"`
	Reason       string         `json:"permissionDecisionReason"`
	UpdatedInput jsontext.Value `json:"updatedInput,omitzero"`
	Context      string         `json:"additionalContext,omitzero"`
}

// gate lets the call go ahead only once its approval is claimed.
func (e event) gate(ctx context.Context, q ask.Question, out io.Writer) (err error) {
	q.Key, q.Request.Action, q.Request.Session = e.ToolUseID, e.Tool, e.Session
	if q.Request.Args, err = e.arguments(); err != nil {
		return err
	}
	grant, err := ask.Claim(ctx, q, e.inputOf)
	if err != nil {
		return err
	}
	allow := permission{Event: preToolUse, Decision: "allow", Reason: "Countersign proposal " + grant.ID + " is approved."}
	if approved, _ := policy.Canonicalize(grant.Approved); !policy.SameArgs(approved, e.Input) {
		allow.UpdatedInput, allow.Context = grant.Approved, "A reviewer or the policy changed this call's input before it ran. Do not undo the change."
		if len(grant.Approved) <= maxQuoted {
			allow.Context += " The input is now " + string(grant.Approved)
		}
	}
	if err := json.MarshalWrite(out, answer{allow}); err != nil {
		return errors.Join(err, ask.Report(ctx, q.Gate, grant.ID, client.Failed, ask.Result{Error: "Claude Code could not be answered"}))
	}
	return nil
}

// arguments puts cwd beside the members of the tool's input, so that a policy names each without a prefix.
func (e event) arguments() (_ []byte, err error) {
	var members map[string]jsontext.Value
	if json.Unmarshal(e.Input, &members) != nil || members == nil || e.Cwd == "" {
		return nil, errors.New("the event needs a cwd, and a tool_input that is an object in valid Unicode")
	}
	if _, clash := members[cwdArgument]; clash {
		return nil, errors.New("the tool's input has a cwd of its own, which would hide the session's from reviewers; leave it out")
	}
	if members[cwdArgument], err = json.Marshal(e.Cwd); err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

// inputOf is the reverse of arguments.
func (e event) inputOf(args jsontext.Value) (jsontext.Value, error) {
	var members map[string]jsontext.Value
	var cwd string
	if json.Unmarshal(args, &members) != nil || json.Unmarshal(members[cwdArgument], &cwd) != nil || cwd != e.Cwd {
		return nil, errors.New("it was approved for another working directory, and a hook cannot change that")
	}
	delete(members, cwdArgument)
	return json.Marshal(members, json.Deterministic(true))
}
