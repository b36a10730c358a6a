package mcp

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/policy"
)

// Read implements [bot.Executor], by calling a tool. The reply's body is the tool's structured content, or else
// its text. An error of the tool is not quoted, since it may hold anything.
func (u *Upstream) Read(ctx context.Context, query policy.Query) (policy.Reply, error) {
	if query.Tool == nil {
		return policy.Reply{}, errors.New("an MCP server answers no GET")
	}
	ctx, cancel := context.WithTimeout(ctx, u.config.Timeout)
	defer cancel()
	if err := u.reads.Acquire(ctx, 1); err != nil {
		return policy.Reply{}, u.noAnswer()
	}
	defer u.reads.Release(1)

	l, err := u.connected(ctx)
	if err != nil {
		u.config.Log.Warn("an MCP server cannot be reached for a read", "error", err)
		return policy.Reply{}, errors.New("no connection")
	}
	params := &sdk.CallToolParams{Name: query.Tool.Name, Arguments: stdjson.RawMessage(query.Tool.Arguments)}
	result, err := l.call(ctx, params)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return l.reply(result)
	case errors.Is(ctx.Err(), context.Canceled): // another fact has failed, and the server may be well
		return policy.Reply{}, ctx.Err()
	case ctx.Err() != nil:
		l.retire() // it may hang for good
		return policy.Reply{}, u.noAnswer()
	case refused:
		return policy.Reply{}, fmt.Errorf("MCP error %d", refusal.Code)
	default:
		l.retire()
		return policy.Reply{}, errors.New("the connection was lost")
	}
}

func (u *Upstream) noAnswer() error { return fmt.Errorf("no answer within %s", u.config.Timeout) }

func (l *link) reply(result *sdk.CallToolResult) (policy.Reply, error) {
	if result.IsError || result.NeedsInput() {
		return policy.Reply{}, errors.New("the tool reported an error, or asked for more input")
	}
	var texts []string
	for _, content := range result.Content {
		if text, isText := content.(*sdk.TextContent); isText {
			texts = append(texts, text.Text)
		}
	}
	reply := policy.Reply{Status: http.StatusOK, Raw: []byte(strings.Join(texts, "\n")), Credentials: l.scrubber}
	reply.Body = reply.Raw
	if result.StructuredContent != nil {
		reply.Body, _ = stdjson.Marshal(result.StructuredContent) // it was read from JSON
	}
	if max(len(reply.Raw), len(reply.Body)) > maxResult {
		return policy.Reply{}, errors.New("the tool's result is over 1 MiB")
	}
	if policy.CheckJSON(reply.Body) != nil {
		reply.Body = nil
	}
	return reply, nil
}
