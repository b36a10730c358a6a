package bot

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Executor carries out approved intents.
type Executor interface {
	Terms() ExecutorTerms
	// Execute sends the order at most once, whatever happens, and says what is known of the result.
	Execute(ctx context.Context, order Order) Response
	// Read makes a GET at a path like that of [policy.HTTP], or calls a tool. Any status is an answer. The error,
	// which may be shown to agents and reviewers, says in a few words why there was none.
	Read(ctx context.Context, query policy.Query) (policy.Reply, error)
}

// ExecutorTerms are an executor's fixed properties.
type ExecutorTerms struct {
	Call        policy.Call
	Timeout     time.Duration
	Concurrency int
	// MCP means that it takes only calls of tools.
	MCP bool
}

// Order is one approved intent.
type Order struct {
	ID         policy.ID
	Digest     policy.Digest
	Intent     policy.Frozen
	ApprovedBy []policy.Principal
	// HTTP is the intent's rendered request, or nil for a signed webhook.
	HTTP *policy.HTTP
	// Tool is set instead for an MCP server.
	Tool *policy.ToolCall
	// Deadline must be checked at the last moment before the call is written.
	Deadline Deadline
}

// TooLate is the response to an order that did not leave, because its deadline had passed.
func TooLate() Response {
	return Response{Outcome: store.NotSent, Detail: "its reservation ran out before it could leave"}
}

// Response is what came of an order.
type Response struct {
	Outcome store.Outcome
	// Detail is a few words that quote neither the order nor the reply: "HTTP 503".
	Detail string
	// Body is valid JSON as the target gave it, or empty. It must be masked before it is stored or shown.
	Body jsontext.Value
	// Status is that of an HTTP reply, and zero for a tool.
	Status int
	// Complete is set if Body is the whole of an answer that could be a refusal: a tool's result, or a reply whose
	// status [policy.IsDecisive].
	Complete bool
	// Credentials are those of the call, which the body may echo.
	Credentials policy.Scrubber
	// RetryAfter is how long the executor asked to be left alone.
	RetryAfter time.Duration
}
