package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

type bodyInput struct {
	IDParam
	RawBody []byte `contentType:"application/json"`
}

func (a *API) claim(ctx context.Context, in *bodyInput) (*output[client.Proposal], error) {
	claim, err := readBody[client.Claim](in.RawBody)
	if err == nil && claim.Args == nil {
		err = policy.Invalid("args", "is required: what is about to be run")
	}
	if err != nil {
		return nil, a.problem(err)
	}
	return a.reply(a.Agents.Claim(ctx, callerOf(ctx), in.id(), []byte(claim.Args)))
}

func (a *API) outcome(ctx context.Context, in *bodyInput) (*output[client.Proposal], error) {
	outcome, err := readBody[client.Outcome](in.RawBody)
	if err != nil {
		return nil, a.problem(err)
	}
	state := store.State(outcome.State)
	return a.reply(a.Agents.ReportOutcome(ctx, callerOf(ctx), in.id(), state, []byte(outcome.Result)))
}
