package store

import (
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// Job is work that a change has caused, and that is committed with it. It belongs to the replica that
// committed it, for as long as that replica renews its lease, and then to whichever adopts it.
type Job struct {
	ID       JobID     `json:"-"` // set by the store
	Kind     JobKind   `json:"kind"`
	Proposal policy.ID `json:"proposal,omitzero"`
	// SharedCard is set in the place of Proposal, for a job on a card that several share.
	SharedCard policy.ID           `json:"shared_card,omitzero"`
	Agent      policy.AgentName    `json:"agent,omitzero"`
	Channel    policy.Channel      `json:"channel,omitzero"`
	Executor   policy.ExecutorName `json:"executor,omitzero"`
	FactsOf    policy.ActionName   `json:"facts_of,omitzero"` // set on a dispatch that reads facts first
	Notice     Notice              `json:"notice,omitzero"`
	CreatedAt  time.Time           `json:"created_at"`
	NotBefore  time.Time           `json:"not_before,omitzero"`
	// Address is set on mail about a change of policy, since the change may have removed the recipient's address.
	Address string `json:"address,omitzero"`
	// InDoubt is set if the job may have been done already, and the database has lost the record of that.
	InDoubt bool `json:"in_doubt,omitzero"`
}

// JobID numbers a job.
type JobID int64

// JobKind says what a job is for.
type JobKind string

// The kinds of job.
const (
	PostCard     JobKind = "post_card"
	UpdateCard   JobKind = "update_card"
	PostNotice   JobKind = "post_notice"
	PostReminder JobKind = "post_reminder"
	PostSummary  JobKind = "post_summary" // of the cards that expired before they could be posted
	Verify       JobKind = "verify"
	Dispatch     JobKind = "dispatch"
	CallBack     JobKind = "call_back"
)

// Notice is a message that is posted once, and never updated.
type Notice struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	// Routine is set on a notice that is not an alert. Its line breaks are kept.
	Routine bool `json:"routine,omitzero"`
	// Asks is the decision that it calls for, if any. Once that is made, it is no longer sent outside chat.
	Asks DecisionKind `json:"asks,omitzero"`
}

type jobRow struct {
	ID         JobID `gorm:"autoIncrement:false"`
	Replica    string
	Job        string
	IsDispatch bool
}

func (jobRow) TableName() string { return "jobs" }
