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

// step is one thing that the agent sets out to do.
type step interface {
	// start returns once the step is done, or is in people's hands. Calling finish waits for the rest.
	start(ctx context.Context, a *agent) (finish func() error, err error)
}

// play starts each step in turn, calls ready once only people's decisions are left, and waits for those.
func (a *agent) play(ctx context.Context, steps []step, ready func()) error {
	var finishes []func() error
	for _, step := range steps {
		finish, err := step.start(ctx, a)
		if err != nil {
			return err
		}
		finishes = append(finishes, finish)
	}
	ready()

	var all errgroup.Group
	for _, finish := range finishes {
		all.Go(finish)
	}
	return all.Wait()
}

func (a *agent) narrate(event, message string) {
	a.narrator.Printf("The agent %s\n    %s\n\n", event, card.Visible(message))
}

// call is one proposal, and how the narration names it.
type call struct {
	label   string
	request client.Request
}

func (c call) start(ctx context.Context, a *agent) (func() error, error) {
	return series{c}.start(ctx, a)
}

// propose returns once the proposal is done, or is in people's hands.
func (c call) propose(ctx context.Context, a *agent) (client.Proposal, error) {
	proposal, err := a.gate.Propose(ctx, c.request, client.Options{})
	if err == nil && proposal.State != client.Pending {
		proposal, err = a.gate.Wait(ctx, proposal)
	}
	if err != nil {
		return client.Proposal{}, fmt.Errorf("propose %s: %w", c.label, err)
	}
	a.narrate(fmt.Sprintf("proposes %s: %s", c.label, proposal.State), proposal.Message)
	return proposal, nil
}

func (c call) await(ctx context.Context, a *agent, proposal client.Proposal) (client.Proposal, error) {
	if proposal.Done {
		return proposal, nil
	}
	proposal, err := a.gate.Wait(ctx, proposal)
	if err != nil {
		return client.Proposal{}, fmt.Errorf("wait for %s: %w", c.label, err)
	}
	a.narrate(fmt.Sprintf("hears back about %s: %s", c.label, proposal.State), proposal.Message)
	return proposal, nil
}

// series is calls of which each is proposed only once the one before it has run.
type series []call

func (s series) start(ctx context.Context, a *agent) (func() error, error) {
	first, rest := s[0], s[1:]
	proposal, err := first.propose(ctx, a)
	if err != nil {
		return nil, err
	}
	return func() error {
		outcome, err := first.await(ctx, a, proposal)
		if err != nil || !outcome.Ran() || len(rest) == 0 {
			return err
		}
		finish, err := rest.start(ctx, a)
		if err != nil {
			return err
		}
		return finish()
	}, nil
}

// batch is several proposals in one request, and how the narration names them.
type batch struct {
	label   string
	request client.BatchRequest
}

func (b batch) start(ctx context.Context, a *agent) (func() error, error) {
	proposed, err := a.gate.ProposeBatch(ctx, b.request, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("propose %s: %w", b.label, err)
	}
	a.narrate("proposes "+b.label, proposed.Message)
	return func() error {
		outcome, err := a.gate.WaitBatch(ctx, proposed)
		if err != nil {
			return fmt.Errorf("wait for %s: %w", b.label, err)
		}
		a.narrate("hears back about "+b.label, outcome.Message)
		return nil
	}, nil
}
