package demo

import (
	"context"
	"fmt"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
)

// agent stands in for a model. Like a real one it has a token and the webhook, and no other way in.
type agent struct {
	gate     *client.Client
	narrator *log.Logger
}

// play proposes each step in turn, calls ready once only people's decisions are left, and waits for those.
func (a *agent) play(ctx context.Context, steps []step, ready func()) error {
	var waits []func() error
	for _, step := range steps {
		proposal, err := a.propose(ctx, step.request)
		if err != nil {
			return fmt.Errorf("propose %s: %w", step.label, err)
		}
		a.narrate("proposes", step, proposal)
		if !proposal.Done {
			waits = append(waits, func() error { return a.await(ctx, step, proposal) })
		}
	}
	ready()

	var all errgroup.Group
	for _, wait := range waits {
		all.Go(wait)
	}
	return all.Wait()
}

func (a *agent) await(ctx context.Context, step step, proposal client.Proposal) error {
	proposal, err := a.gate.Wait(ctx, proposal)
	if err != nil {
		return fmt.Errorf("wait for %s: %w", step.label, err)
	}
	a.narrate("hears back about", step, proposal)
	return nil
}

func (a *agent) narrate(verb string, step step, told client.Proposal) {
	a.narrator.Printf("The agent %s %s: %s\n    %s\n\n", verb, step.label, told.State, card.Visible(told.Message))
}

// propose returns once the proposal is done, or is in people's hands.
func (a *agent) propose(ctx context.Context, request client.Request) (client.Proposal, error) {
	proposal, err := a.gate.Propose(ctx, request, client.Options{})
	if err != nil || proposal.State == client.Pending {
		return proposal, err
	}
	return a.gate.Wait(ctx, proposal)
}
