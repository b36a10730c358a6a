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
	if err := server.Run(ctx, transport); ctx.Err() == nil {
		return err
	}
	return nil
}

// announceChanges tells the client when to list the tools again.
func (a agent) announceChanges(ctx context.Context, server *sdk.Server) {
	known, _ := a.gate.Actions(ctx) // if the gate is away, its return is a change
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
