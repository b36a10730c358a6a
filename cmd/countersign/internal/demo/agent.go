package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
)

// agent stands in for a model. Like a real one it has a token and the webhook, and no other way in.
type agent struct {
	url      string
	token    string
	http     *http.Client
	narrator *log.Logger
}

// play proposes each step in turn, calls ready once only people's decisions are left, and waits for those.
func (a *agent) play(ctx context.Context, steps []step, ready func()) error {
	defer a.http.CloseIdleConnections() // one that was dialled and never used would hold up the server's shutdown

	pending := map[string]step{}
	for _, step := range steps {
		proposal, err := a.propose(ctx, step.request)
		if err != nil {
			return fmt.Errorf("propose %s: %w", step.label, err)
		}
		a.narrate("proposes", step, proposal)
		if !proposal.Done {
			pending[proposal.ID] = step
		}
	}
	ready()

	waits, ctx := errgroup.WithContext(ctx)
	for id, step := range pending {
		waits.Go(func() error {
			proposal, err := a.await(ctx, id)
			if err != nil {
				return fmt.Errorf("wait for %s: %w", step.label, err)
			}
			a.narrate("hears back about", step, proposal)
			return nil
		})
	}
	return waits.Wait()
}

func (a *agent) narrate(verb string, step step, told client.Proposal) {
	a.narrator.Printf("The agent %s %s: %s\n    %s\n\n", verb, step.label, told.State, card.Visible(told.Message))
}

// propose returns once the proposal is done, or is in people's hands.
func (a *agent) propose(ctx context.Context, request client.Request) (client.Proposal, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return client.Proposal{}, err
	}
	proposal, err := a.call(ctx, http.MethodPost, "/v1/proposals", body)
	if err != nil || proposal.Done || proposal.State == client.Pending {
		return proposal, err
	}
	return a.await(ctx, proposal.ID)
}

func (a *agent) await(ctx context.Context, id string) (client.Proposal, error) {
	for {
		proposal, err := a.call(ctx, http.MethodGet, "/v1/proposals/"+id+"?wait=5m", nil)
		if err != nil || proposal.Done {
			return proposal, err
		}
	}
}

func (a *agent) call(ctx context.Context, method, path string, body []byte) (client.Proposal, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, bytes.NewReader(body))
	if err != nil {
		return client.Proposal{}, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.http.Do(request)
	if err != nil {
		return client.Proposal{}, err
	}
	defer response.Body.Close()

	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return client.Proposal{}, err
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		return client.Proposal{}, fmt.Errorf("%s: %s", response.Status, reply)
	}
	var proposal client.Proposal
	err = json.Unmarshal(reply, &proposal)
	return proposal, err
}
