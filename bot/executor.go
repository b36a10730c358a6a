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
}

// ExecutorTerms are an executor's fixed properties.
type ExecutorTerms struct {
	Call        policy.Call
	Timeout     time.Duration
	Concurrency int
}

// Order is one approved intent.
type Order struct {
	ID         policy.ID
	Digest     policy.Digest
	Intent     policy.Frozen
	ApprovedBy []policy.Principal
}

// Response is what came of an order.
type Response struct {
	Outcome store.Outcome
	// Detail is a few words that quote neither the order nor the reply: "HTTP 503".
	Detail string
	// Body is valid JSON without the executor's own credentials, or empty.
	Body jsontext.Value
	// RetryAfter is how long the executor asked to be left alone.
	RetryAfter time.Duration
}
