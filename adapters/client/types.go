package client

import (
	"encoding/json"
	"slices"
	"time"
)

// Request is the body of POST /v1/proposals.
//
//nolint:lll // a struct tag cannot be wrapped
type Request struct {
	Action     string          `json:"action" doc:"One of the actions of GET /v1/actions."`
	Args       json.RawMessage `json:"args" doc:"An object that fits the action's schema."`
	OnBehalfOf string          `json:"on_behalf_of,omitempty" doc:"The person asking: a key or e-mail address from the policy, slack:ID or discord:ID. They cannot approve it."`
	Session    string          `json:"session,omitempty" doc:"The agent's conversation or run."`
	Why        string          `json:"why,omitempty" doc:"Shown to reviewers, marked as unverified."`
	Evidence   []Evidence      `json:"evidence,omitempty"`
	Doubts     []string        `json:"doubts,omitempty"`
}

// Evidence is a link for reviewers.
type Evidence struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

// State is where a proposal stands.
type State string

// The states.
const (
	Denied        State = "denied"
	Pending       State = "pending"
	Approved      State = "approved"
	Executing     State = "executing"
	Executed      State = "executed"
	Failed        State = "failed"
	Indeterminate State = "indeterminate"
	Verified      State = "verified"
	Contradictory State = "contradictory"
	Rejected      State = "rejected"
	Expired       State = "expired"
	Withdrawn     State = "withdrawn"
	Superseded    State = "superseded"
	Revoked       State = "revoked"
)

// Proposal is one action that an agent asked for, and what has come of it.
//
//nolint:lll // a struct tag cannot be wrapped
type Proposal struct {
	ID            string          `json:"id"`
	Action        string          `json:"action"`
	Args          json.RawMessage `json:"args" doc:"As they will run, with defaults filled in and secrets masked."`
	Resource      string          `json:"resource"`
	Session       string          `json:"session,omitempty" doc:"The id of its session, if a host opened that."`
	Batch         string          `json:"batch,omitempty" doc:"The id of the batch or plan that it was first proposed in."`
	Step          int             `json:"step,omitzero" required:"false" doc:"Its place in a plan, from 1."`
	Tier          string          `json:"tier" enum:"observe,prepare,communicate,change,commit,prohibited"`
	State         State           `json:"state" enum:"denied,pending,approved,executing,executed,failed,indeterminate,verified,contradictory,rejected,expired,withdrawn,superseded,revoked"`
	Done          bool            `json:"done" doc:"False while a decision, a claim, a call, a resend or a verification is still to come."`
	Claimable     bool            `json:"claimable" doc:"True while it is approved, and waits for its agent to claim and run it."`
	Digest        string          `json:"digest"`
	PolicyVersion string          `json:"policy_version"`
	ExpiresAt     time.Time       `json:"expires_at"`
	Approvals     Approvals       `json:"approvals"`
	Decisions     []Decision      `json:"decisions" nullable:"false"`
	Delivery      string          `json:"delivery,omitempty" enum:"queued,posted,failing" doc:"Of the card; absent if it needs no review."`
	DeliveryError string          `json:"delivery_error,omitempty"`
	DeliveryTrace []string        `json:"delivery_trace,omitempty" doc:"From the rule to the owner, to the channel, to the platform's last answer."`
	Grant         string          `json:"grant,omitempty" doc:"The id of the grant that allowed it without a review of its own."`
	Supersedes    string          `json:"supersedes,omitempty"`
	SupersededBy  string          `json:"superseded_by,omitempty"`
	Result        json.RawMessage `json:"result,omitzero" required:"false" doc:"The executor's reply, or what returns keeps of it."`
	Verification  string          `json:"verification,omitempty" enum:"verified,absent,contradictory,indeterminate" doc:"How the check of the target ended."`
	Attempts      []Attempt       `json:"attempts,omitempty"`
	URL           string          `json:"url,omitempty" doc:"Its page in the console."`
	Message       string          `json:"message" doc:"What happened and what to do next, written for a model."`
}

// Ready reports whether waiting is over: nothing more is to come, or the agent must claim it.
func (p Proposal) Ready() bool { return p.Claimable || (p.Done && p.State != Superseded) }

// Ran reports whether the action is known to have been taken.
func (p Proposal) Ran() bool { return p.State == Executed || p.State == Verified }

var states = []State{
	Denied, Pending, Approved, Executing, Executed, Failed, Indeterminate, Verified, Contradictory,
	Rejected, Expired, Withdrawn, Superseded, Revoked,
}

func (p Proposal) plausible() bool {
	return p.ID != "" && p.Digest != "" && slices.Contains(states, p.State) && (!p.Claimable || p.State == Approved)
}

// JoinUntilReceived is the value of the query parameter `join` that [Options.UntilReceived] sends.
const JoinUntilReceived = "until_received"

// Attempt is one call, and the checks of the target that followed it.
//
//nolint:lll // a struct tag cannot be wrapped
type Attempt struct {
	At           time.Time     `json:"at"`
	Outcome      string        `json:"outcome,omitempty" enum:"accepted,declined,not_sent,unknown" doc:"Absent while it is in flight."`
	Detail       string        `json:"detail,omitempty"`
	Observations []Observation `json:"observations,omitempty"`
}

// Observation is a check of the target, or several in a row that showed the same.
type Observation struct {
	At      time.Time `json:"at"`
	Finding string    `json:"finding" enum:"verified,absent,contradictory,pending,indeterminate"`
	Detail  string    `json:"detail"`
	Times   int       `json:"times"`
}

// Claim is the body of POST /v1/proposals/{id}/claim.
type Claim struct {
	Args json.RawMessage `json:"args" doc:"What is about to be run: exactly the proposal's args, defaults included."`
}

// Outcome is the body of POST /v1/proposals/{id}/outcome.
type Outcome struct {
	State  State           `json:"state" enum:"executed,failed,indeterminate"`
	Result json.RawMessage `json:"result,omitzero" required:"false"`
}

// Approvals counts a review's seats.
type Approvals struct {
	Have int `json:"have"`
	Need int `json:"need"`
}

// Decision is one person's answer.
//
//nolint:lll // a struct tag cannot be wrapped
type Decision struct {
	Decision   string    `json:"decision" enum:"approve,reject,edit,override,settle,mark,lapsed" doc:"A lapsed approval no longer counts: its giver lost the authority."`
	By         string    `json:"by" doc:"A key of the policy's people, or slack:ID or discord:ID."`
	Role       string    `json:"role" doc:"The group for which they decided."`
	ReasonCode string    `json:"reason_code,omitempty"`
	Incident   string    `json:"incident,omitempty" doc:"Of an override."`
	Comment    string    `json:"comment,omitempty"`
	At         time.Time `json:"at"`
}

// ProposalPage is a part of an agent's proposals, the newest first.
type ProposalPage struct {
	Proposals []Proposal `json:"proposals" nullable:"false"`
	Next      string     `json:"next" doc:"The cursor of the following page; empty on the last."`
}

// Action is something that an agent may propose.
//
//nolint:lll // a struct tag cannot be wrapped
type Action struct {
	Name          string          `json:"name" doc:"A name, or a glob in which * matches any characters."`
	Tier          string          `json:"tier"`
	Reversibility string          `json:"reversibility"`
	Caller        bool            `json:"caller" doc:"True if the agent claims and runs it itself."`
	Batch         bool            `json:"batch,omitzero" required:"false" doc:"True if its alike items in a batch share a card."`
	Schema        json.RawMessage `json:"schema" doc:"The JSON Schema of args, as it is enforced."`
}

// ActionList is the body of GET /v1/actions.
type ActionList struct {
	Actions []Action `json:"actions" nullable:"false"`
}

// Kind is the `type` of a signed message.
type Kind string

// The kinds of message.
const (
	ProposalExecute Kind = "proposal.execute"
	ProposalDone    Kind = "proposal.done"
)

// Execution is the body of an executor's signed webhook.
type Execution struct {
	Type       Kind            `json:"type"`
	Digest     string          `json:"digest"`
	Intent     json.RawMessage `json:"intent"`
	ApprovedBy []string        `json:"approved_by"`
}

// Callback is the body of a callback.
type Callback struct {
	Type     Kind     `json:"type"`
	Proposal Proposal `json:"proposal"`
}
