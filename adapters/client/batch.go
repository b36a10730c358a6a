package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// BatchRequest is the body of POST /v1/batches. What follows InOrder holds for every item, as in a [Request].
//
//nolint:lll // a struct tag cannot be wrapped
type BatchRequest struct {
	Items      []Item     `json:"items" nullable:"false" minItems:"1" maxItems:"200" doc:"Up to 200, or up to 10 in a plan."`
	InOrder    bool       `json:"in_order,omitzero" required:"false" doc:"Makes it a plan: its steps are decided together, and each runs only once the one before has succeeded."`
	OnBehalfOf string     `json:"on_behalf_of,omitempty" doc:"The person asking: a key or e-mail address from the policy, slack:ID or discord:ID. They cannot approve it."`
	Session    string     `json:"session,omitempty" doc:"The agent's conversation or run."`
	Why        string     `json:"why,omitempty" doc:"Shown to reviewers, marked as unverified."`
	Evidence   []Evidence `json:"evidence,omitempty"`
	Doubts     []string   `json:"doubts,omitempty"`
}

// Item is one action of a batch, or one step of a plan.
type Item struct {
	Action string          `json:"action" doc:"One of the actions of GET /v1/actions."`
	Args   json.RawMessage `json:"args" doc:"An object that fits the action's schema."`
}

// Batch is several proposals that were made in one request.
//
//nolint:lll // a struct tag cannot be wrapped
type Batch struct {
	ID        string     `json:"id"`
	Done      bool       `json:"done" doc:"True once every proposal is done."`
	InOrder   bool       `json:"in_order" doc:"True for a plan."`
	Proposals []Proposal `json:"proposals" nullable:"false" doc:"For each item, in order, its proposal or the newest successor of that."`
	Message   string     `json:"message" doc:"How the items stand and what to do next, written for a model."`
}

// Ready reports whether waiting is over: nothing more is to come, or the agent must claim a proposal.
func (b Batch) Ready() bool {
	return b.Done || slices.ContainsFunc(b.Proposals, func(p Proposal) bool { return p.Claimable })
}

// Ran reports whether every action is known to have been taken.
func (b Batch) Ran() bool {
	return len(b.Proposals) > 0 && !slices.ContainsFunc(b.Proposals, func(p Proposal) bool { return !p.Ran() })
}

func (b Batch) plausible() bool {
	isImplausible := func(p Proposal) bool { return !p.plausible() }
	return b.ID != "" && len(b.Proposals) > 0 && !slices.ContainsFunc(b.Proposals, isImplausible)
}

// ProposeBatch sends several actions, of which all are stored or none. A denial is no error: look at the states.
func (c *Client) ProposeBatch(ctx context.Context, request BatchRequest, options Options) (Batch, error) {
	b, err := c.batch(ctx, options.post("batches", request))
	sameAction := func(p Proposal, item Item) bool { return p.Action == item.Action }
	if err == nil && (b.InOrder != request.InOrder || !slices.EqualFunc(b.Proposals, request.Items, sameAction)) {
		return Batch{}, fmt.Errorf("%w: it is about other actions", ErrBadReply)
	}
	return b, err
}

// GetBatch reads a batch as it stands.
func (c *Client) GetBatch(ctx context.Context, id string) (Batch, error) {
	return c.batchByID(ctx, id, "", call{method: http.MethodGet})
}

// PollBatch returns the batch once it is ready or that time has passed.
func (c *Client) PollBatch(ctx context.Context, id string, wait time.Duration) (Batch, error) {
	return c.batchByID(ctx, id, "", call{method: http.MethodGet, wait: pollTime(wait), retryFor: outageWhileWaiting})
}

// WaitBatch returns the batch once it is ready. It waits out a restart of the server.
func (c *Client) WaitBatch(ctx context.Context, b Batch) (Batch, error) {
	return pollUntilReady(b, func(b Batch) (Batch, error) { return c.PollBatch(ctx, b.ID, longestPoll) })
}

// WithdrawBatch takes back each proposal that has not started to run. The others go on: look at the states.
func (c *Client) WithdrawBatch(ctx context.Context, id string) (Batch, error) {
	b, err := c.batchByID(ctx, id, "withdraw", call{method: http.MethodPost})
	isPending := func(p Proposal) bool { return p.State == Pending }
	if err == nil && slices.ContainsFunc(b.Proposals, isPending) {
		return Batch{}, fmt.Errorf("%w: it does not confirm the withdrawal", ErrBadReply)
	}
	return b, err
}

// ReceiveBatch says that a finished batch's outcomes have been handed over. See [Options.UntilReceived].
func (c *Client) ReceiveBatch(ctx context.Context, id string) (Batch, error) {
	return c.batchByID(ctx, id, "receipt", call{method: http.MethodPost})
}

// batchByID makes a call about a stored batch, each of which is safe to repeat.
func (c *Client) batchByID(ctx context.Context, id, verb string, request call) (Batch, error) {
	request.path = "batches/" + url.PathEscape(id) + "/" + verb
	request.repeatable = true
	b, err := c.batch(ctx, request)
	if err == nil && !strings.EqualFold(b.ID, id) {
		return Batch{}, fmt.Errorf("%w: it is about another batch", ErrBadReply)
	}
	return b, err
}

func (c *Client) batch(ctx context.Context, request call) (Batch, error) {
	b, err := do[Batch](ctx, c, request)
	if err == nil && !b.plausible() {
		return Batch{}, fmt.Errorf("%w: it is not a batch", ErrBadReply)
	}
	return b, err
}
