package mcp

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxResult = 1 << 20
	// maxTools stops the reading of an endless list.
	maxTools = 5000
)

// UpstreamConfig describes an MCP server that is an executor.
type UpstreamConfig struct {
	Route Route
	// Secrets are a command's environment or an endpoint's headers. They are read at each use.
	Secrets    map[string]func() (string, error)
	Credential string // the class that cards show
	Timeout    time.Duration
	// Concurrency is how many calls it gets at once, and Reads how many reads besides.
	Concurrency, Reads int
	Log                *slog.Logger
}

// Upstream implements [bot.Executor]. It connects when it is first needed, and again after any fault.
type Upstream struct {
	config UpstreamConfig
	terms  bot.ExecutorTerms
	reads  *semaphore.Weighted
	// current holds the link, or nil. It is also a lock: only the goroutine that has taken the value may connect.
	current chan *link
	// alive ends when every child is to be killed.
	alive   context.Context
	killAll context.CancelFunc
	links   sync.WaitGroup
}

// NewUpstream starts nothing. The caller must call Close.
func NewUpstream(config UpstreamConfig) *Upstream {
	u := &Upstream{config: config, current: make(chan *link, 1), terms: bot.ExecutorTerms{
		Call:    policy.Call{Destination: config.Route.destination(), Credential: config.Credential},
		Timeout: config.Timeout, Concurrency: config.Concurrency, MCP: true,
	}}
	u.reads = semaphore.NewWeighted(int64(max(1, config.Reads)))
	u.alive, u.killAll = context.WithCancel(context.Background())
	u.current <- nil
	return u
}

// Terms implements [bot.Executor].
func (u *Upstream) Terms() bot.ExecutorTerms { return u.terms }

// Execute implements [bot.Executor]. No error of a tool proves that it had no effect, so each is unknown.
func (u *Upstream) Execute(ctx context.Context, order bot.Order) bot.Response {
	if order.Tool == nil {
		return bot.Response{Outcome: store.NotSent, Detail: "the action names no tool"}
	}
	l, err := u.connected(ctx)
	if err != nil {
		u.config.Log.Warn("an MCP server cannot be reached", "proposal", order.ID, "error", err)
		return bot.Response{Outcome: store.NotSent, Detail: "no connection"}
	}
	ctx, post := withDelivery(ctx, order.Deadline)
	params := &sdk.CallToolParams{Name: order.Tool.Name, Arguments: stdjson.RawMessage(order.Tool.Arguments)}
	result, err := l.call(ctx, params)
	switch {
	case err == nil:
		return l.response(result)
	case post.tooLate.Load():
		l.retire()
		return bot.TooLate()
	case post.neverTaken.Load():
		l.retire()
		retryAfter := time.Duration(post.retryAfter.Load())
		return bot.Response{Outcome: store.NotSent, Detail: "the server did not take the call", RetryAfter: retryAfter}
	case ctx.Err() != nil:
		l.retire() // it may hang for good
		return bot.Response{Outcome: store.Unknown, Detail: "no answer within " + u.config.Timeout.String()}
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && !post.failed.Load() {
		response := l.answered(store.Unknown, fmt.Sprintf("MCP error %d", refusal.Code), failure(refusal.Message))
		response.Complete = false // the protocol's error is no result of the tool
		return response
	}
	l.retire()
	return bot.Response{Outcome: store.Unknown, Detail: post.describe()}
}

func (l *link) response(result *sdk.CallToolResult) bot.Response {
	switch {
	case result.NeedsInput():
		return bot.Response{Outcome: store.Unknown, Detail: "the tool asked for more input, which nobody approved"}
	case result.IsError:
		return l.answered(store.Unknown, "the tool reported an error", result)
	default:
		return l.answered(store.Accepted, "the tool answered", result)
	}
}

func (l *link) answered(outcome store.Outcome, detail string, result *sdk.CallToolResult) bot.Response {
	body, whole := encodeResult(result)
	return bot.Response{Outcome: outcome, Detail: detail, Body: body, Complete: whole, Credentials: l.scrubber}
}

// encodeResult returns the result in the form of a [keptResult]. One that cannot be kept whole becomes a note.
func encodeResult(result *sdk.CallToolResult) (_ jsontext.Value, whole bool) {
	body, err := stdjson.Marshal(&sdk.CallToolResult{
		Content:           append([]sdk.Content{}, result.Content...),
		StructuredContent: result.StructuredContent,
		IsError:           result.IsError,
	})
	if err != nil || len(body) > maxResult || policy.CheckJSON(body) != nil {
		const note = "The tool's result was not kept: it is over 1 MiB, or nests too deeply."
		body, _ = encodeResult(&sdk.CallToolResult{Content: text(note), IsError: result.IsError})
		return body, false
	}
	return body, true
}

// Tool is what a server says of one of its tools. None of it can be trusted.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is a JSON tree.
	Schema any `json:"schema"`
}

// Tools returns every page of the server's tools, without its credentials.
func (u *Upstream) Tools(ctx context.Context) ([]Tool, error) {
	l, err := u.connected(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := l.tools(ctx)
	if err != nil {
		return nil, err
	}
	for i, tool := range tools {
		tools[i].Description = l.scrubber.Text(tool.Description)
		l.dropCredentialQuotes(tool.Schema, false)
		if l.quotesCredential(tool.Name) || l.quotesCredential(tool.Schema) {
			name := l.scrubber.Text(tool.Name)
			return nil, fmt.Errorf("the name or the schema of the tool %q holds one of the server's credentials", name)
		}
	}
	return tools, nil
}

// annotations are the keywords of a schema that allow and refuse nothing.
var annotations = []string{"title", "description", "default", "examples", "$comment"}

// dropCredentialQuotes removes the annotations that quote a credential. They are not masked, since the mask would
// become part of a policy.
// The keys of the tree are the names of arguments if named is set, and otherwise keywords.
func (l *link) dropCredentialQuotes(tree any, named bool) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			l.dropCredentialQuotes(item, false)
		}
	case map[string]any:
		for key, child := range tree {
			if named || !slices.Contains(annotations, key) {
				l.dropCredentialQuotes(child, !named && key == "properties")
			} else if l.quotesCredential(child) {
				delete(tree, key)
			}
		}
	}
}

func (l *link) quotesCredential(tree any) bool {
	text, err := stdjson.Marshal(tree)
	return err != nil || l.scrubber.Finds(text)
}
