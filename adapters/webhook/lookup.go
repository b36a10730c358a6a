package webhook

import (
	"context"

	"github.com/countersign-bot/countersign/adapters/client"
)

type findInput struct {
	Key string `header:"Idempotency-Key" required:"true" doc:"The key under which it was proposed."`
}

func (a *API) find(ctx context.Context, in *findInput) (*output[client.Proposal], error) {
	key, err := readKey(in.Key)
	if err != nil {
		return nil, a.problem(err)
	}
	return a.reply(a.Agents.Find(ctx, callerOf(ctx), key))
}
