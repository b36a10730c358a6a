package hook

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

// The notes on a call that has no exit code to report.
const (
	interrupted = "it was interrupted"
	toolError   = "the tool gave an error"
)

// ending is what an agent says of a call that is over.
type ending struct {
	// keys and actions are those that the call may have been proposed with.
	keys, actions []string
	result        ask.Result
	// maybeBlocked is set if the agent sends the same event for a call that never began.
	maybeBlocked bool
	// note is for the model.
	note string
}

func after(ctx context.Context, e event, gate *client.Client, out io.Writer) error {
	agent := e.dialect()
	end, err := agent.ended()
	if err == nil {
		err = end.report(ctx, gate)
	}
	if err == nil {
		return e.note(end.note).write(out)
	}
	warning, err := agent.warn(advise(err, "The tool call itself is over, so do not repeat it. "+
		"Tell the user that Countersign could not record it."))
	if err != nil {
		return err
	}
	return warning.write(out)
}

// report always says executed. A call that failed or was cut short has still run, and the model sees what came of
// it. Otherwise each failing test would need an owner to settle it.
func (end ending) report(ctx context.Context, gate *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	approved := false
	for _, key := range end.keys {
		p, err := gate.Find(ctx, key)
		if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusNotFound {
			continue
		}
		if err != nil {
			return err
		}
		if len(p.Attempts) == 0 || !slices.Contains(end.actions, p.Action) {
			continue
		}
		approved = true
		if err := ask.Report(ctx, gate, p.ID, client.Executed, end.result); err != nil {
			return err
		}
	}
	if !approved && !end.maybeBlocked {
		return errors.New("this call ran without an approval; the hook before it is missing, or did not block it")
	}
	return nil
}
