package store

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// Routing is who is being asked for a decision, and when they are next reminded.
type Routing struct {
	// Roster stands for the people whom its cards name. When it changes, the cards are drawn again.
	Roster string `json:"roster,omitzero"`
	// Deputies are the groups that it has been escalated to.
	Deputies []policy.GroupName `json:"deputies,omitempty"`
	Turns    []Turn             `json:"turns,omitempty"`
	// SharedIn lists the channels that its shared card must reach.
	SharedIn []policy.Channel `json:"shared_in,omitempty"`
	// WakeAt is when a reminder or an escalation is next due, if ever.
	WakeAt time.Time `json:"wake_at,omitzero"`
}

// Turn is the wait for one group's seats, since they came up or were last escalated.
type Turn struct {
	Seat       policy.GroupName `json:"seat"`
	Since      time.Time        `json:"since"`
	RemindedAt time.Time        `json:"reminded_at,omitzero"`
}

// Escalation opens one group's seats to another.
type Escalation struct {
	Seat policy.GroupName `json:"seat"`
	To   policy.GroupName `json:"to"`
	By   policy.Reviewer  `json:"by,omitzero"` // empty if the wait ran out
	At   time.Time        `json:"at"`
}

// Amendment is one reviewer's edit of a predecessor.
type Amendment struct {
	By    policy.Reviewer `json:"by"`
	Edits []policy.Edit   `json:"edits"`
}

// Precedent is how the latest identical proposal stood when this one was made. Unless this one has a twin, it
// may be another session's, which the agent must not be told of.
type Precedent struct {
	ID    policy.ID `json:"id"`
	State State     `json:"state"`
}

// Steps counts the escalations of each seat.
func (p Proposal) Steps() policy.Escalations {
	steps := policy.Escalations{}
	for _, escalation := range p.Escalations {
		steps[escalation.Seat]++
	}
	return steps
}

// Seated returns the approvers as they were when they approved.
func (p Proposal) Seated() (seated []policy.Reviewer) {
	for _, approval := range p.Approvals() {
		seated = append(seated, approval.Reviewer)
	}
	return seated
}

// Editors returns everyone whose edit led to the proposal.
func (t Terms) Editors() (editors []policy.Principal) {
	for _, amendment := range t.Amendments {
		editors = append(editors, amendment.By.Who)
	}
	return editors
}

// Waking lists pending proposals whose WakeAt has come, the soonest first.
func (s *Store) Waking(ctx context.Context, now time.Time, limit int) ([]policy.ID, error) {
	return idsOf(s.read(ctx).Where("wake_at <= ?", now.UnixMicro()).Order("wake_at").Limit(limit))
}
