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

// maxQuoted is the longest edited input, in bytes, that is spelt out for the model.
const maxQuoted = 4000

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
func (e event) gate(ctx context.Context, q ask.Question, out io.Writer) error {
	call, err := e.call()
	if err != nil {
		return err
	}
	asked, err := call.input.encode()
	if err != nil {
		return err
	}
	args, err := call.arguments()
	if err != nil {
		return err
	}
	q.Key = e.ToolUseID
	q.Request.Action = e.Tool
	q.Request.Args = []byte(args)
	if !q.Gate.InSession() { // a session's token fixes it
		q.Request.Session = e.Session
	}
	grant, err := ask.Claim(ctx, q, call.inputOf)
	if err != nil {
		return err
	}
	allow := permission{
		Event:    preToolUse,
		Decision: "allow",
		Reason:   "Countersign proposal " + grant.ID + " is approved.",
	}
	approved, _ := policy.Canonicalize(grant.Approved)
	if !policy.SameArgs(approved, e.Input) {
		allow.UpdatedInput = grant.Approved
	}
	if !policy.SameArgs(approved, asked) { // more than the spelling of a path differs
		allow.Context = "A reviewer or the policy changed this call's input before it ran. Do not undo the change."
		if len(grant.Approved) <= maxQuoted {
			allow.Context += " The input is now " + string(grant.Approved)
		}
	}
	if err := json.MarshalWrite(out, answer{allow}); err != nil {
		failure := ask.Result{Error: "Claude Code could not be answered"}
		return errors.Join(err, ask.Report(ctx, q.Gate, grant.ID, client.Failed, failure))
	}
	return nil
}
