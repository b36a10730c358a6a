package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	// DefaultHold answers before the least patient of the common clients gives up, at five seconds.
	DefaultHold = 4 * time.Second
	longestHold = 50 * time.Second
	// grace is how long the gate may take to end a wait, or to note a receipt.
	grace = 400 * time.Millisecond
)

// Options hold for all the calls of one client.
type Options struct {
	// Hold is how long a call waits before it answers that it is pending.
	Hold time.Duration
	// OnBehalfOf is the person for whom the client acts, if any.
	OnBehalfOf string
}

// agent makes one agent's tool calls.
type agent struct {
	gate *client.Client
	Options
	// listening ends when the client stops waiting for an answer, which the SDK does not always notice.
	listening context.Context
}

func newAgent(listening context.Context, config client.Config, options Options) (agent, error) {
	if options.Hold <= 0 || options.Hold > longestHold {
		return agent{}, fmt.Errorf("hold must be a length of time above zero and up to %s", longestHold)
	}
	config.RetryFor = -1 // the model repeats the call; waiting here would outlast its client
	gate, err := client.New(config)
	return agent{gate, options, listening}, err
}

// call answers a call of any tool.
func (a agent) call(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.listening, cancel)()

	name := ctx.Value(actionKey{}).(string)
	args := orNoArgs(request.Params.Arguments)
	holdUntil := time.Now().Add(a.Hold)
	isBatch, err := a.isBatchTool(ctx, name)
	switch {
	case err != nil:
		return notProposed(err, args, a.gate.InSession()), nil
	case isBatch:
		return a.callBatch(ctx, args, holdUntil), nil
	default:
		return a.callAction(ctx, name, args, holdUntil), nil
	}
}

func orNoArgs(args []byte) []byte {
	if len(args) == 0 || string(args) == "null" {
		return []byte("{}")
	}
	return args
}

// callAction proposes, and waits for as long as the hold. Whatever ends it early leaves the proposal standing.
func (a agent) callAction(ctx context.Context, action string, args []byte, holdUntil time.Time) *sdk.CallToolResult {
	proposal := client.Request{Action: action, Args: args, OnBehalfOf: a.OnBehalfOf}
	p, err := a.gate.Propose(ctx, proposal, client.Options{UntilReceived: true})
	if err != nil {
		return notProposed(err, args, a.gate.InSession())
	}
	ranBefore := hasRun(p) // a new proposal cannot have run yet
	if !p.Ready() {
		p, err = await(ctx, a.gate.Poll, p.ID, holdUntil)
	}
	switch {
	case err != nil || ctx.Err() != nil || a.listening.Err() != nil:
		return failure(waitInterrupted)
	case !p.Ready():
		return unfinished(p)
	case p.Claimable:
		return failure("Approved, but not run: the agent must run this action itself, and this tool cannot. " +
			p.Message + " It is proposal " + p.ID + ".")
	}
	receive(ctx, a.gate.Receive, p.ID)
	return finished(p, ranBefore)
}

func hasRun(p client.Proposal) bool { return p.Ran() && len(p.Attempts) > 0 }

func await[T any](
	ctx context.Context, poll func(context.Context, string, time.Duration) (T, error), id string, until time.Time,
) (T, error) {
	timeout := time.Until(until)
	ctx, cancel := context.WithTimeout(ctx, max(timeout, 0)+grace)
	defer cancel()
	return poll(ctx, id, timeout)
}

// receive sends the receipt. It is sent before the answer, so that the client's next identical call is a new
// one. If the receipt fails, that call gets this outcome again, and nothing runs twice.
func receive[T any](ctx context.Context, send func(context.Context, string) (T, error), id string) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_, _ = send(ctx, id)
}
