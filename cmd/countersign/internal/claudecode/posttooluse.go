package claudecode

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

// report finds the call's proposal by its key alone, since the input may have been edited.
func (e event) report(ctx context.Context, gate *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	p, err := gate.Find(ctx, e.ToolUseID)
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case err != nil && (!refused || refusal.Status != http.StatusNotFound):
		return err
	case len(p.Attempts) > 0 && e.isCallOf(p.Action):
		state, result := e.outcome()
		return ask.Report(ctx, gate, p.ID, state, result)
	case e.Name == postToolUseFailure: // it never got past the gate
		return nil
	default:
		return errors.New("this call ran without an approval; the PreToolUse hook is missing, or did not block it")
	}
}

// isCallOf allows for a PreToolUse matcher that names Bash and not Monitor, which gets a Monitor call as Bash.
func (e event) isCallOf(action string) bool {
	return action == e.Tool || (e.Tool == monitor && action == bash)
}

// ownExit matches how the shell tools word an exit code. From 128 up, a signal ended the command.
var ownExit = regexp.MustCompile(`^(?:Exit code|Command exited with non-zero status code) (\d{1,2}|1[01]\d|12[0-7])\b`)

// outcome never returns Failed: a tool's error does not show that nothing happened. A command that ends by
// itself has run, whatever its code; otherwise each failing test would need an owner to settle it.
func (e event) outcome() (client.State, ask.Result) {
	var response struct {
		Interrupted bool `json:"interrupted"`
	}
	_ = json.Unmarshal(e.Response, &response, jsontext.AllowInvalidUTF8(true)) // each tool has a shape of its own
	exit := ownExit.FindStringSubmatch(e.Error)
	switch {
	case e.IsInterrupt || response.Interrupted:
		return client.Indeterminate, ask.Result{Error: "it was interrupted"}
	case e.Name == postToolUse:
		return client.Executed, ask.Result{}
	case exit != nil && (e.Tool == bash || e.Tool == powerShell):
		code, _ := strconv.Atoi(exit[1]) // at most three digits
		return client.Executed, ask.Result{ExitCode: &code}
	default:
		return client.Indeterminate, ask.Result{Error: "the tool gave an error"}
	}
}
