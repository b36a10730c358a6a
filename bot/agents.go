package bot

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Agents is the agents' side of the gate. A caller only ever sees its own proposals: any other is [ErrNotFound].
// A session that has ended gets [ErrSessionOver], even in a call that began before.
type Agents interface {
	Batches

	// Offers lists what the agent may propose.
	Offers(agent policy.AgentName) []policy.Offer
	// Offer returns one action by its name, if the agent may propose it.
	Offer(agent policy.AgentName, name policy.ActionName) (policy.Offer, bool)
	// Propose judges a submission and puts it on disk, unless it repeats an earlier one. The errors that the agent
	// can fix are [*policy.InvalidError], [*RateError], [ErrBacklogged], [*QueueFullError] and [ErrTooLarge].
	// A host gets a [*ForbiddenError].
	Propose(ctx context.Context, s Submission) (Report, error)
	// Refuse audits a request that could not be turned into a submission, and returns the error to answer with.
	Refuse(ctx context.Context, agent policy.AgentName, fault error) error

	Get(ctx context.Context, caller Caller, id policy.ID) (Report, error)
	// Find returns the proposal that the caller made under an idempotency key, or its newest successor.
	Find(ctx context.Context, caller Caller, key string) (Report, error)
	// List returns proposals from the newest back, starting below the Seq before unless that is zero. It also
	// returns where the next page starts, or zero after the last. Large proposals make a page short.
	List(ctx context.Context, caller Caller, before int64, limit int) (page []Report, next int64, err error)
	// Wait returns the proposal, or its newest successor, once that is ready or the patience has run out. It reads
	// only while it holds the slot, and returns a report with the slot still held.
	Wait(
		ctx context.Context, caller Caller, id policy.ID, patience time.Duration, slot ReadSlot,
	) (*Report, error)

	// Withdraw takes back a proposal that is not yet reserved, along with whatever has superseded it.
	// Withdrawing twice is no error.
	Withdraw(ctx context.Context, caller Caller, id policy.ID) (Report, error)
	// Receive notes that the agent has a finished proposal's outcome. See [Submission.UntilReceived].
	Receive(ctx context.Context, caller Caller, id policy.ID) (Report, error)
	// ReceiveBatch is Receive for all the items of a finished batch, or for none.
	ReceiveBatch(ctx context.Context, caller Caller, id policy.ID) (BatchReport, error)
	// Claim uses up the approval of an action that the agent runs itself. It succeeds once, and only for exactly
	// the approved arguments. A refusal is a [*ConflictError], and counts against the agent's rate.
	Claim(ctx context.Context, caller Caller, id policy.ID, args jsontext.Value) (Report, error)
	// ReportOutcome records what the agent says came of its claim. A late report settles an unknown outcome, and
	// the same report twice is no error.
	ReportOutcome(
		ctx context.Context, caller Caller, id policy.ID, state store.State, result jsontext.Value,
	) (Report, error)
}

// Submission is what an agent sends.
type Submission struct {
	Caller
	Action     policy.ActionName
	Args       jsontext.Value
	OnBehalfOf string
	Claims     store.Claims
	// Key is the agent's idempotency key, if it gave one.
	Key string
	// UntilReceived has repeats join the proposal until [Agents.Receive], instead of for ten minutes.
	UntilReceived bool
}

// ReadSlot limits how many waits read their proposals at once, since many can end together and each can be large.
type ReadSlot interface {
	Begin(context.Context) error
	End()
}

// Callback tells an agent that a proposal is done.
type Callback interface {
	// Deliver makes one try. The id is the same for every try of the same news.
	Deliver(ctx context.Context, id string, report Report) error
}

// ErrCallbackGone means that the receiver wants no more tries.
var ErrCallbackGone = errors.New("the receiver answered 410 Gone")
