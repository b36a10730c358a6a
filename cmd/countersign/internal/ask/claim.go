package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
)

// reportTimeout bounds the report of an outcome, retries included.
const reportTimeout = 20 * time.Second

// Grant is the right to run an action once.
type Grant[T any] struct {
	ID string
	// Approved is what to run, which a reviewer may have edited.
	Approved T
}

// Claim proposes an action that the caller runs itself, waits for its approval, and uses that up. Before the claim,
// read turns the approved arguments into what will run, or refuses them. After any error, nothing may run.
func Claim[T any](ctx context.Context, q Question, read func(args jsontext.Value) (T, error)) (Grant[T], error) {
	ctx, cancel := q.withWaitLimit(ctx)
	defer cancel()
	action, err := q.checkCaller(ctx)
	if err != nil {
		return Grant[T]{}, fmt.Errorf("nothing was proposed: %w", err)
	}
	place, err := q.addPlace(action)
	if err != nil {
		return Grant[T]{}, fmt.Errorf("nothing was proposed: %w", err)
	}
	readOwn := func(args jsontext.Value) (approved T, err error) {
		if args, err = place.removeFrom(args); err != nil {
			return approved, err
		}
		return read(args)
	}
	p, err := q.propose(ctx)
	if err == nil && p.State != client.Executing { // a repeat of what is claimed already has nothing to wait for
		p, err = q.await(ctx, p)
	}
	for err == nil && p.Claimable {
		args := unmask(jsontext.Value(p.Args), jsontext.Value(q.Request.Args))
		var approved T
		if approved, err = readOwn(args); err == nil {
			err = q.claim(ctx, p, args)
		}
		if err == nil {
			return Grant[T]{p.ID, approved}, nil
		}
		p, err = q.afterRefusal(ctx, p, err)
	}
	return Grant[T]{}, cmp.Or(err, StateError(p))
}

// addPlace puts the place into the request's arguments, if the action takes it.
func (q *Question) addPlace(action client.Action) (placeArguments, error) {
	place, err := q.Place.argumentsFor(jsontext.Value(action.Schema))
	if err != nil {
		return nil, err
	}
	args, err := place.addTo(jsontext.Value(q.Request.Args))
	q.Request.Args = []byte(args)
	return place, err
}

// checkCaller makes sure that the action is one for the caller to run, and returns it. It must come before the
// proposal, which would otherwise start an executor. An action that is not on offer is left for the gate to deny
// and audit.
func (q Question) checkCaller(ctx context.Context) (client.Action, error) {
	action, offered, err := q.Gate.Action(ctx, q.Request.Action)
	if offered && !action.Caller {
		return action, fmt.Errorf("the gate runs %s itself; "+
			"to run here, it needs `execute: caller` in the policy", action.Name)
	}
	return action, err
}

func (q Question) claim(ctx context.Context, p client.Proposal, args jsontext.Value) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	call, cancel := withGrace(ctx) // a claim that is cut off leaves the outcome unknown
	defer cancel()
	claimed, err := q.Gate.Claim(call, p.ID, []byte(args))
	switch {
	case err != nil:
		return err
	case claimed.Digest != p.Digest:
		return client.ErrBadReply
	case errors.Is(ctx.Err(), context.Canceled):
		failure := Result{Error: "it was stopped before it began"}
		return errors.Join(context.Cause(ctx), Report(ctx, q.Gate, p.ID, client.Failed, failure))
	}
	return nil
}

// afterRefusal waits for the successor if the proposal was replaced at the last moment, and otherwise gives up.
func (q Question) afterRefusal(ctx context.Context, p client.Proposal, refusal error) (client.Proposal, error) {
	if isConflict(refusal) {
		if next, err := q.Gate.Poll(ctx, p.ID, 0); err == nil && next.ID != p.ID && next.Action == p.Action {
			return q.await(ctx, next)
		}
	}
	return q.withdraw(ctx, p, refusal)
}

func isConflict(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusConflict
}

// Result is all that the gate is told of a run. Output stays where it is: it may be large, or secret.
type Result struct {
	ExitCode *int   `json:"exit_code,omitzero"`
	Signal   string `json:"signal,omitzero"`
	Error    string `json:"error,omitzero"`
}

// Report says what came of a claim, even if ctx has ended.
func Report(ctx context.Context, gate *client.Client, id string, state client.State, result Result) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()
	text, err := json.Marshal(result, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = gate.Report(ctx, id, client.Outcome{State: state, Result: text})
	}
	if err != nil {
		return fmt.Errorf("proposal %s could not be reported as %s, so its owners will be asked to settle it: %w",
			id, state, err)
	}
	return nil
}
