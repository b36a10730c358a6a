// Package mcp speaks the Model Context Protocol both ways. [NewHandler] and [Serve] offer an agent its actions
// as tools, as a thin layer over the API's client. [Upstream] makes another MCP server an executor.
package mcp

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

const instructions = "Each tool is an action that a policy allows, denies or sends to people for approval. " +
	"If a result says to repeat the call, repeat it with the same arguments: " +
	"that waits for the same proposal, and never runs it twice."

// anyAction is the one tool that the SDK knows. The real ones are the policy's, and change with it.
var anyAction = &sdk.Tool{Name: "action", InputSchema: map[string]string{"type": "object"}}

type actionKey struct{}

var implementation = sync.OnceValue(func() *sdk.Implementation {
	self := &sdk.Implementation{Name: "countersign"}
	if build, ok := debug.ReadBuildInfo(); ok {
		self.Version = build.Main.Version
	}
	return self
})

func newServer(a agent, tools sdk.ToolCapabilities) *sdk.Server {
	server := sdk.NewServer(implementation(), &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &tools},
		SetCacheable: func(_ context.Context, _ sdk.Request, cache *sdk.Cacheable) { cache.CacheScope = "private" },
	})
	server.AddTool(anyAction, a.call)
	server.AddReceivingMiddleware(a.actionsAsTools)
	return server
}

// actionsAsTools lists the actions as they are now, and sends a call of any name to the gate, so that an
// unknown one is audited and answered in a result that the model sees.
func (a agent) actionsAsTools(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if call, ok := request.(*sdk.CallToolRequest); ok {
			ctx = context.WithValue(ctx, actionKey{}, call.Params.Name)
			call.Params.Name = anyAction.Name
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
			list.Tools, err = a.tools(ctx)
		}
		return result, err
	}
}

func (a agent) tools(ctx context.Context) ([]*sdk.Tool, error) {
	actions, err := a.gate.Actions(ctx)
	isGlob := func(action client.Action) bool { return strings.Contains(action.Name, "*") }
	actions = slices.DeleteFunc(actions, isGlob) // a glob is no tool's name
	tools := make([]*sdk.Tool, len(actions))
	for i, action := range actions {
		tools[i] = &sdk.Tool{Name: action.Name, Description: describe(action), InputSchema: inputSchema(action.Schema)}
	}
	if tool := batchTool(actions); tool != nil {
		tools = append(tools, tool)
	}
	return tools, err
}

// inputSchema rewrites a property's schema of true or false as an object, or clients would refuse the whole list.
func inputSchema(schema []byte) stdjson.RawMessage {
	var parts, properties map[string]jsontext.Value
	_ = json.Unmarshal(schema, &parts) // the policy has checked it
	if json.Unmarshal(parts["properties"], &properties) != nil {
		return schema
	}
	for name, property := range properties {
		if spelt := map[jsontext.Kind]string{'t': `{}`, 'f': `{"not":{}}`}[property.Kind()]; spelt != "" {
			properties[name] = jsontext.Value(spelt)
		}
	}
	parts["properties"], _ = json.Marshal(properties, json.Deterministic(true))
	schema, _ = json.Marshal(parts, json.Deterministic(true))
	return schema
}

func describe(action client.Action) string {
	var schema struct {
		Title       string `json:"title"`
		Description string `json:"description"`
	}
	_ = json.Unmarshal(action.Schema, &schema) // the policy has checked both
	terms := fmt.Sprintf("Gated at the tier %s: a call may be denied, or wait for approval.", action.Tier)
	if action.Caller {
		terms += " This tool only asks for approval, and does not run the action."
	}
	return strings.TrimSpace(cmp.Or(schema.Description, schema.Title) + "\n\n" + terms)
}
