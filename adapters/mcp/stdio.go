package mcp

import (
	"context"
	"reflect"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

const relistEvery = 5 * time.Second

// Serve offers the agent's actions to one client, until that leaves or ctx ends.
func Serve(ctx context.Context, transport sdk.Transport, gate client.Config, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a, err := newAgent(ctx, gate, options)
	if err != nil {
		return err
	}
	server := newServer(a, sdk.ToolCapabilities{ListChanged: true})
	go a.announceChanges(ctx, server)
	err = server.Run(ctx, transport)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being told to stop is no failure
	}
	return err
}

// announceChanges tells the client when to list the tools again.
func (a agent) announceChanges(ctx context.Context, server *sdk.Server) {
	known, _ := a.gate.Actions(ctx) // if the gate is down now, its first answer counts as a change
	for {
		select {
		case <-time.After(relistEvery):
		case <-ctx.Done():
			return
		}
		if actions, err := a.gate.Actions(ctx); err == nil && !reflect.DeepEqual(actions, known) {
			known = actions
			server.AddTool(anyAction, a.call) // the SDK notifies only of its own tools
		}
	}
}
