package mcp

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
)

// callBatch is [agent.callAction] for a batch or a plan.
func (a agent) callBatch(ctx context.Context, args []byte, holdUntil time.Time) *sdk.CallToolResult {
	request, err := readBatch(args)
	if err != nil {
		return unreadable(err)
	}
	request.OnBehalfOf = a.OnBehalfOf
	b, err := a.gate.ProposeBatch(ctx, request, client.Options{UntilReceived: true})
	if err != nil {
		return notProposed(err, args, a.gate.InSession())
	}
	first := b
	if !b.Ready() {
		b, err = await(ctx, a.gate.PollBatch, b.ID, holdUntil)
	}
	switch {
	case err != nil || ctx.Err() != nil || a.listening.Err() != nil:
		return failure(waitInterrupted)
	case !b.Ready():
		return failure(fmt.Sprintf("Not finished. Its proposals: %s. %s", countStates(b), batchRepeatAdvice(b)))
	case !b.Done:
		return failure(fmt.Sprintf("Not finished: the agent must run some of these actions itself, and this tool "+
			"cannot. %s It is batch %s.", b.Message, b.ID))
	}
	receive(ctx, a.gate.ReceiveBatch, b.ID)
	return finishedBatch(b, first)
}

func countStates(b client.Batch) string {
	states := make([]string, len(b.Proposals))
	for i, p := range b.Proposals {
		states[i] = string(p.State)
	}
	return card.CountEach(states)
}

func batchRepeatAdvice(b client.Batch) string {
	isUndelivered := func(p client.Proposal) bool { return p.State == client.Pending && p.DeliveryError != "" }
	if slices.ContainsFunc(b.Proposals, isUndelivered) {
		return "A card could not be delivered yet; tell the user. " + repeatAdvice
	}
	return repeatAdvice
}

// finishedBatch gives each item the answer that its own tool would, under a heading. What had already run in the
// call's first answer ran for an earlier call.
func finishedBatch(b, first client.Batch) *sdk.CallToolResult {
	ranBefore := map[string]bool{}
	for _, p := range first.Proposals {
		ranBefore[p.ID] = hasRun(p)
	}
	content := text(b.Message)
	for i, p := range b.Proposals {
		heading := fmt.Sprintf("Item %d, %s, is %s (proposal %s).", i+1, p.Action, p.State, p.ID)
		if ranBefore[p.ID] && hasRun(p) { // the target may have changed since
			heading += " It ran for an earlier call, at " + lastSent(p) + "."
		}
		content = append(content, text(heading)...)
		content = append(content, finished(p, false).Content...)
	}
	if first.Done && slices.ContainsFunc(first.Proposals, hasRun) {
		content = append(content, text("This is the outcome of your earlier call. Nothing ran just now. "+
			"Call again only if you want all of it done a second time.")...)
	}
	return &sdk.CallToolResult{Content: content, IsError: !b.Ran()}
}
