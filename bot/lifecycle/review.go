package lifecycle

import (
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Admitted starts a proposal in the state that its verdict gives.
type Admitted struct {
	// Hashes, if set, are those that [Cover] gave for the proposal.
	Hashes store.Hashes
}

func (e Admitted) apply(m *move) {
	m.hashes = e.Hashes
	verdict := m.p.Verdict
	state := FirstState(verdict)
	m.require("")
	m.p.AwaitsStep = m.p.Step > 1
	m.enter(state, store.Entry{
		Event:  store.EventProposed,
		Groups: verdict.Seats,
		Role:   verdict.Owner,
		Tier:   verdict.Tier,
		Batch:  m.p.Batch,
		Grant:  verdict.Grant.ID,
		Codes:  verdict.Codes(),
	})
	if grant := verdict.Grant.ID; grant != "" {
		m.change.Tallies = append(m.change.Tallies, store.Tally{Key: store.GrantUses(grant), Count: 1})
	}
	if state == store.Approved {
		m.queueDispatch(m.now)
	}
}

var firstStates = map[policy.Outcome]store.State{
	policy.Allow:  store.Approved,
	policy.Review: store.Pending,
	policy.Deny:   store.Denied,
}

// FirstState returns the state in which a verdict has a proposal start.
func FirstState(verdict policy.Verdict) store.State { return firstStates[verdict.Outcome] }

// Decided is a person's approval or rejection.
type Decided struct {
	Decision store.Decision
	// Completes is set on the approval that fills the last seat.
	Completes bool
	// Answer comes with the approval of a question.
	Answer string
}

func (e Decided) apply(m *move) {
	m.require(store.Pending)
	m.p.Decisions = append(m.p.Decisions, e.Decision)
	switch {
	case e.Decision.Kind == store.Rejection:
		m.enter(store.Rejected, decisionEntry(store.EventRejected, e.Decision))
	case e.Completes:
		m.p.Answer = e.Answer
		m.enter(store.Approved, decisionEntry(store.EventApproved, e.Decision))
		m.queueDispatch(m.now)
	default:
		m.audit(decisionEntry(store.EventApproved, e.Decision))
		m.revise()
	}
}

func decisionEntry(event store.Event, d store.Decision) store.Entry {
	entry := store.Entry{
		Event:      event,
		By:         d.Reviewer.Who,
		Account:    d.Account,
		Groups:     d.Reviewer.Groups,
		Role:       d.Role,
		Incident:   d.Incident,
		SharedCard: d.SharedCard,
		Together:   d.Together,
		Grant:      d.Grant,
	}
	if event == store.EventApproved || event == store.EventOverridden {
		entry.Signature = d.Signature
	}
	if d.Reason.Code != "" {
		entry.Codes = []string{d.Reason.Code}
	}
	return entry
}

// Amended records an edit. The proposal is superseded in the same change.
type Amended struct{ Decision store.Decision }

func (e Amended) apply(m *move) {
	m.require(store.Pending)
	m.p.Decisions = append(m.p.Decisions, e.Decision)
	m.dirty = true
	m.audit(decisionEntry(store.EventEdited, e.Decision))
}

// Escalated opens a group's seats to another, and starts the wait for them afresh.
type Escalated struct {
	store.Escalation
	Account policy.Account
}

func (e Escalated) apply(m *move) {
	m.require(store.Pending)
	m.p.Escalations = append(slices.Clip(m.p.Escalations), e.Escalation)
	m.p.Turns = slices.DeleteFunc(slices.Clone(m.p.Turns), func(turn store.Turn) bool { return turn.Seat == e.Seat })
	m.audit(store.Entry{
		Event:   store.EventEscalated,
		By:      e.By.Who,
		Account: e.Account,
		Groups:  e.By.Groups,
		Codes:   []string{string(e.Seat), string(e.To)},
	})
	m.revise()
}

// Lapsed frees the seat of an approver who has lost the authority, or the passkey that signed.
type Lapsed struct{ Decision int }

func (e Lapsed) apply(m *move) {
	m.require(store.Pending)
	m.p.Decisions[e.Decision].Kind = store.Lapsed
	m.audit(decisionEntry(store.EventLapsed, m.p.Decisions[e.Decision]))
	m.revise()
}

// Reseated moves an approval to another seat that its giver can fill.
type Reseated struct {
	Decision int
	Role     policy.GroupName
}

func (e Reseated) apply(m *move) {
	m.require(store.Pending)
	approval := &m.p.Decisions[e.Decision]
	left := approval.Role
	approval.Role = e.Role
	entry := decisionEntry(store.EventReseated, *approval)
	entry.Codes = []string{string(left)}
	m.audit(entry)
	m.redraw()
}

// Refused records what someone tried and may not do. The proposal stays as it is.
type Refused struct {
	By      policy.Principal
	Account policy.Account
	Ground  policy.Ground
}

// Entry is the refusal's record, for when there is no proposal to apply it to.
func (e Refused) Entry() store.Entry {
	return store.Entry{Event: store.EventRefused, By: e.By, Account: e.Account, Codes: []string{string(e.Ground)}}
}

func (e Refused) apply(m *move) { m.audit(e.Entry()) }

// Expired ends a proposal whose time ran out before it was reserved.
type Expired struct{}

func (Expired) apply(m *move) { m.enter(store.Expired, store.Entry{Event: store.EventExpired}) }

// Withdrawn is the agent taking its proposal back.
type Withdrawn struct{}

func (Withdrawn) apply(m *move) { m.enter(store.Withdrawn, store.Entry{Event: store.EventWithdrawn}) }

// Superseded ends a proposal in favour of a successor.
type Superseded struct {
	By   policy.ID
	Note string
}

func (e Superseded) apply(m *move) {
	m.p.SupersededBy = e.By
	m.p.Note = e.Note
	m.enter(store.Superseded, store.Entry{Event: store.EventSuperseded, Codes: []string{string(e.By)}})
}

// Revoked ends a proposal that must no longer run.
type Revoked struct {
	// By and Account are set if a person did it, and Codes if a check did.
	By      policy.Reviewer
	Account policy.Account
	Codes   []string
	Note    string
	// ForStep is set if that step has stopped its plan.
	ForStep int
}

func (e Revoked) apply(m *move) {
	m.p.Note = e.Note
	m.p.StoppedBy = e.By.Who
	m.p.StoppedAtStep = e.ForStep
	m.enter(store.Revoked, store.Entry{
		Event:   store.EventRevoked,
		By:      e.By.Who,
		Account: e.Account,
		Groups:  e.By.Groups,
		Codes:   e.Codes,
	})
}

// RejectedAgain ties a rejection to the one before it in the same cool-down.
type RejectedAgain struct{ After policy.ID }

func (e RejectedAgain) apply(m *move) {
	m.p.EarlierRejection = e.After
	m.dirty = true
}
