package hook

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

// maxQuoted is the longest edited input, in bytes, that is spelt out for the model.
const maxQuoted = 4000

// approval is a claimed approval, ready to be put to the agent.
type approval struct {
	proposal, key string
	// input is what must run.
	input jsontext.Value
	// editNote tells the model that more than the spelling of a path has changed. Otherwise it is empty.
	editNote string
}

func (a approval) reason() string { return "Countersign proposal " + a.proposal + " is approved." }

// before lets the call go ahead only once its approval is claimed.
func before(ctx context.Context, e event, q ask.Question, out io.Writer) error {
	agent := e.dialect()
	c, err := agent.call()
	if err != nil {
		return err
	}
	args, err := c.arguments()
	if err != nil {
		return err
	}
	if c.parentKey != "" && isClaimed(ctx, q.Gate, c.parentKey, c.action, args) {
		return nil
	}
	q.Key = c.key
	q.Request.Action = c.action
	if q.Request.Args, err = encode(args); err != nil {
		return err
	}
	if !q.Gate.InSession() { // a session's token fixes it
		q.Request.Session = e.Session
	}
	q.Place = ask.Place{Project: realFolder(agent.project()), Home: ask.HomeFolder()}

	grant, err := ask.Claim(ctx, q, func(args jsontext.Value) (members, error) {
		input, err := c.inputOf(args)
		if err != nil {
			return nil, err
		}
		return input, agent.checkEdit(c.input, input)
	})
	if err != nil {
		return err
	}
	if err := allow(agent, c, grant, out); err != nil {
		failure := ask.Result{Error: "the coding agent could not be answered"}
		return errors.Join(err, ask.Report(ctx, q.Gate, grant.ID, client.Failed, failure))
	}
	return nil
}

func allow(agent dialect, c call, grant ask.Grant[members], out io.Writer) error {
	input, err := encode(grant.Approved)
	if err != nil {
		return err
	}
	a := approval{proposal: grant.ID, key: c.key, input: input}
	if !grant.Approved.equal(c.input) {
		a.editNote = "A reviewer or the policy changed this call's input before it ran. Do not undo the change."
		if len(input) <= maxQuoted {
			a.editNote += " The input is now " + string(input)
		}
	}
	answer, err := agent.allow(a)
	if err != nil {
		return err
	}
	return answer.write(out)
}

// isClaimed reports whether the proposal with that key is this very call, and is running now.
func isClaimed(ctx context.Context, gate *client.Client, key, action string, args members) bool {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	p, err := gate.Find(ctx, key)
	if err != nil || p.State != client.Executing || p.Action != action {
		return false
	}
	claimed := membersOf(jsontext.Value(p.Args))
	for name, value := range args {
		if !sameValue(value, claimed[name]) {
			return false
		}
	}
	return true
}

// realFolder is empty for a folder that cannot be placed.
func realFolder(name string) string {
	if !filepath.IsAbs(name) {
		return ""
	}
	folder, _ := locate(name, name)
	return folder.real
}
