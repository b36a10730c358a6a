package store

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// State is where a proposal stands.
type State string

// The states. Package lifecycle has the moves between them.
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

// Proposal is one action that an agent asked for, and all that has come of it.
type Proposal struct {
	ID       policy.ID
	Seq      int64 // orders proposals by arrival; set by the store
	Agent    policy.AgentName
	Action   policy.ActionName
	Resource string
	State    State
	// DueAt is when the sweep must look at the proposal. It is zero once nothing more is to come.
	DueAt  time.Time
	Intent policy.Frozen
	Terms
	Progress

	intentCache *intentCache // may be nil
	keyID       string       // of the data key that its content is stored under, if any
}

// Terms are fixed when a proposal is admitted. Like its intent, they are never written again, except to be erased.
type Terms struct {
	Digest     policy.Digest       `json:"digest"`
	CreatedAt  time.Time           `json:"created_at"`
	ExpiresAt  time.Time           `json:"expires_at"`
	Executor   policy.ExecutorName `json:"executor,omitzero"`
	Verdict    policy.Verdict      `json:"verdict"`
	Wording    policy.Wording      `json:"wording"`
	Claims     Claims              `json:"claims,omitzero"`
	Supersedes policy.ID           `json:"supersedes,omitzero"`
	Plan       policy.Plan         `json:"plan,omitzero"`
	Undoes     policy.ID           `json:"undoes,omitzero"`
	// SessionID is the session that a host opened for it, if any. Unlike the one in Claims, no agent chooses it.
	SessionID policy.SessionID `json:"session_id,omitzero"`
	// Marks are those that its call leaves.
	Marks []policy.Mark `json:"marks,omitempty"`
	// Counterparties are the parties that it deals with. Once it has run, they no longer count as new.
	Counterparties []policy.Digest `json:"counterparties,omitempty"`
	// Generation counts its predecessors.
	Generation int `json:"generation,omitzero"`
	// Twin is an identical proposal that was open, or had just run, when this one was made and did not join it.
	Twin       policy.ID   `json:"twin,omitzero"`
	Precedent  Precedent   `json:"precedent,omitzero"`
	Amendments []Amendment `json:"amendments,omitempty"`
	// CallsBack is set if its agent has an address for callbacks.
	CallsBack bool `json:"calls_back,omitzero"`
	// UntilReceived is set if repeats join it until its agent has the outcome.
	UntilReceived bool `json:"until_received,omitzero"`
	// OvertakenBy is the call that sent a predecessor back to review.
	OvertakenBy policy.ID `json:"overtaken_by,omitzero"`
	// LostGrant is the grant that had allowed its predecessor.
	LostGrant policy.ID `json:"lost_grant,omitzero"`
	// Batch is the one that it was proposed in, and SharedCard the card that it shares, if any. Step is its place
	// in a plan, from one. A plan's SharedCard lists its steps, even if it needs no review.
	Batch      policy.ID `json:"batch,omitzero"`
	SharedCard policy.ID `json:"shared_card,omitzero"`
	Step       int       `json:"step,omitzero"`
	// GrantScopes place it under each grant that its action has.
	GrantScopes map[policy.GrantName]policy.Digest `json:"grant_scopes,omitempty"`
	// EncryptedTerms is set only in the table.
	EncryptedTerms string `json:"encrypted_terms,omitzero"`
}

// Claims are the agent's own words. Nothing vouches for them.
type Claims struct {
	Session  string     `json:"session,omitzero"`
	Why      string     `json:"why,omitzero"`
	Evidence []Evidence `json:"evidence,omitempty"`
	Doubts   []string   `json:"doubts,omitempty"`
}

// Evidence is a link that an agent offers.
type Evidence struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

// Progress is what changes over a proposal's life.
type Progress struct {
	// Revision counts the changes that a card must show.
	Revision  int                `json:"revision"`
	ChangedAt time.Time          `json:"changed_at"`
	Decisions []Decision         `json:"decisions,omitempty"`
	Attempts  []Attempt          `json:"attempts,omitempty"`
	Cards     []Card             `json:"cards,omitempty"`
	Prepared  []PreparedOverride `json:"prepared,omitempty"`
	Override  Override           `json:"override,omitzero"`
	// SigningObstacle is set while nobody can sign the approval that it needs.
	SigningObstacle SigningObstacle `json:"signing_obstacle,omitzero"`
	// Held is set while a pause keeps an approved proposal from being sent.
	Held bool `json:"held,omitzero"`
	// Holds are the times that a pause has done so.
	Holds []Hold `json:"holds,omitempty"`
	// AwaitsStep is set until the step before it in its plan has succeeded.
	AwaitsStep bool `json:"awaits_step,omitzero"`
	// StoppedAtStep is set if it was revoked because that step of its plan did not succeed.
	StoppedAtStep int `json:"stopped_at_step,omitzero"`
	// FactsUnread is set while an approved proposal waits for facts that cannot be read.
	FactsUnread bool `json:"facts_unread,omitzero"`
	Routing     `json:"routing,omitzero"`
	FollowUp    `json:"follow_up,omitzero"`
	Escalations []Escalation `json:"escalations,omitempty"`
	// EarlierRejection is the one before this proposal's own, in the same cool-down.
	EarlierRejection policy.ID `json:"earlier_rejection,omitzero"`
	// StoppedBy is the person who revoked it, which starts a cool-down as a rejection does.
	StoppedBy policy.Principal `json:"stopped_by,omitzero"`
	// ChargedAt is when its charges went from being held to being spent. Windows count from then.
	ChargedAt time.Time `json:"charged_at,omitzero"`
	// Restored is set if a restore revoked it. It was pending in the backup, and what became of it is not known.
	Restored bool `json:"restored,omitzero"`
	// Answer is the reviewer's, to a question. The agent sees it only once it has become the result.
	Answer string `json:"answer,omitzero"`
	// Note says why the proposal was revoked or superseded.
	Note         string         `json:"note,omitzero"`
	SupersededBy policy.ID      `json:"superseded_by,omitzero"`
	Result       jsontext.Value `json:"result,omitzero"`
	// ResultMasks let `verify` and `undo` get the true result back from the intent.
	ResultMasks policy.Masks `json:"result_masks,omitzero"`
	Handover    `json:"handover,omitzero"`
	SecondLook  SecondLook `json:"second_look,omitzero"`
	Retention   `json:"retention,omitzero"`
	Coverage    Coverage `json:"coverage,omitzero"`
	// EncryptedProgress is set only in the table.
	EncryptedProgress string `json:"encrypted_progress,omitzero"`
}

// Handover is how far the outcome has got on its way to the agent.
type Handover struct {
	// Endings counts the outcomes that the proposal has had, since one can be corrected. Each is called back.
	Endings int `json:"endings,omitzero"`
	// CallingBack is set while an outbox job is out for its callback. There is never more than one.
	CallingBack bool `json:"calling_back,omitzero"`
	Received    bool `json:"received,omitzero"`
}

// Decision is one person's answer.
type Decision struct {
	Kind     DecisionKind      `json:"kind"`
	Reviewer policy.Reviewer   `json:"reviewer"`
	Account  policy.Account    `json:"account"`
	Role     policy.GroupName  `json:"role"`
	Digest   policy.Digest     `json:"digest"` // of what they saw
	Reason   policy.ReasonCode `json:"reason,omitzero"`
	Incident string            `json:"incident,omitzero"` // of an override
	Comment  string            `json:"comment,omitzero"`
	At       time.Time         `json:"at"`
	// SharedCard is set if it was given on one. Together then counts the proposals that the one decision covered.
	SharedCard policy.ID `json:"shared_card,omitzero"`
	Together   int       `json:"together,omitzero"`
	// Grant is the one that the approval opened.
	Grant policy.ID `json:"grant,omitzero"`
	// Signature is set if a passkey signed it. It is shared, and must not be changed.
	Signature *Signature `json:"signature,omitzero"`
}

// Loan returns the loan by which a stand-in gave the decision. It is zero if they gave it in their own right.
func (d Decision) Loan() policy.Loan { return d.Reviewer.LoanFor(d.Role) }

// DecisionKind is what a person answered.
type DecisionKind string

// The kinds of decision.
const (
	Approval     DecisionKind = "approve"
	Rejection    DecisionKind = "reject"
	Settling     DecisionKind = "settle"
	Marking      DecisionKind = "mark"
	Editing      DecisionKind = "edit"
	Overriding   DecisionKind = "override"
	Closing      DecisionKind = "close" // of an override's after-action review
	LookingAgain DecisionKind = "second_look"
	// Lapsed is an approval that no longer counts, because its giver lost the authority.
	Lapsed DecisionKind = "lapsed"
)

// Attempt is one call to the executor. It is on disk before the call leaves.
type Attempt struct {
	StartedAt time.Time `json:"started_at"`
	Outcome   Outcome   `json:"outcome,omitzero"` // empty while in flight
	// Detail says what came back, in a few words that quote nothing: "HTTP 503".
	Detail string `json:"detail,omitzero"`
}

// Outcome is what is known of an attempt.
type Outcome string

// The outcomes.
const (
	Accepted Outcome = "accepted"
	Declined Outcome = "declined" // the executor said no
	NotSent  Outcome = "not_sent" // provably without effect, and worth another try
	Unknown  Outcome = "unknown"
)

// Card is a proposal's message in one channel.
type Card struct {
	Channel   policy.Channel `json:"channel"`
	MessageID string         `json:"message_id,omitzero"` // empty until it is posted
	// Queued is set while an outbox job is out for this card. There is never more than one.
	Queued bool   `json:"queued,omitzero"`
	Error  string `json:"error,omitzero"` // why the last try failed
	// Reported is set once oversight has been told that the card cannot be delivered.
	Reported bool `json:"reported,omitzero"`
	// FilesOwed is set while the message lacks files that a reviewer needs, and Files counts those that it has.
	FilesOwed bool `json:"files_owed,omitzero"`
	Files     int  `json:"files,omitzero"`
	// FilesRefused is why the platform will not take the files that are owed. They are not offered again.
	FilesRefused string `json:"files_refused,omitzero"`
}

// Done reports whether nothing more is to come.
func (p Proposal) Done() bool { return p.DueAt.IsZero() }

// Thaw returns the intent, or [policy.ErrAltered] if the record no longer agrees with its digest, or [ErrErased].
// Its arguments, facts and call are shared, and must be copied to be changed.
func (p Proposal) Thaw() (policy.Intent, error) {
	if p.Erased() {
		return policy.Intent{}, ErrErased
	}
	intent, err := p.intentCache.thaw(p.Intent, p.Digest)
	if err == nil && !p.agreesWith(intent) {
		return policy.Intent{}, policy.ErrAltered
	}
	return intent, err
}

func (p Proposal) agreesWith(intent policy.Intent) bool {
	return intent.ID == p.ID && intent.Agent == p.Agent && intent.Action == p.Action &&
		intent.Resource == p.Resource && intent.SessionID == p.SessionID && intent.ExpiresAt.Equal(p.ExpiresAt)
}

// Counts reports whether the proposal rests on the decision. An override takes the place of all approvals.
func (p Proposal) Counts(d Decision) bool {
	return d.Kind == Overriding || (d.Kind == Approval && !p.Overridden())
}

// Approvals returns the decisions that count.
func (p Proposal) Approvals() []Decision {
	return slices.DeleteFunc(slices.Clone(p.Decisions), func(d Decision) bool { return !p.Counts(d) })
}

// Audience returns the groups that the proposal concerns: its owner, those with a seat, and their deputies.
func (p Proposal) Audience() []policy.GroupName {
	groups := append(p.Verdict.Groups(), p.Deputies...)
	if owner := p.Verdict.Owner; owner != "" && !slices.Contains(groups, owner) {
		groups = append(groups, owner)
	}
	return groups
}

// CardIn returns the index of the proposal's own card in that channel, or -1.
func (p Proposal) CardIn(channel policy.Channel) int { return CardIn(p.Cards, channel) }

// CardIn returns the index of the card in that channel, or -1.
func CardIn(cards []Card, channel policy.Channel) int {
	return slices.IndexFunc(cards, func(c Card) bool { return c.Channel == channel })
}
