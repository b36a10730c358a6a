package lifecycle

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Reserved uses up the approval. The call may leave once this is on disk, and never before.
type Reserved struct {
	// Deadline is when the attempt, if still unanswered, is taken to have lost its worker.
	Deadline time.Time
}

func (e Reserved) apply(m *move) {
	if m.p.State == store.Indeterminate && !m.p.Resending {
		m.require(store.Approved)
	}
	revision, changedAt := m.p.Revision, m.p.ChangedAt
	m.enter(store.Executing, store.Entry{Event: store.EventReserved})
	if !m.p.Plan.Caller { // a card looks the same before the call leaves and while it is in flight
		m.p.Revision, m.p.ChangedAt = revision, changedAt
	}
	m.p.Attempts = append(m.p.Attempts, store.Attempt{StartedAt: m.now})
	m.p.DueAt = e.Deadline
	m.p.FactsUnread = false
	Held{Held: false}.apply(m)
}

// Held says whether a pause is keeping an approved proposal back.
type Held struct {
	Held bool
	By   store.Pause // if it is held
}

func (e Held) apply(m *move) {
	if m.p.Held == e.Held {
		return
	}
	m.p.Held = e.Held
	m.p.Holds = slices.Clone(m.p.Holds)
	if e.Held {
		m.p.Holds = append(m.p.Holds, store.Hold{Pause: e.By, From: m.now})
	} else if n := len(m.p.Holds); n > 0 {
		m.p.Holds[n-1].Until = m.now
	}
	m.redraw()
}

// FactsUnread says that an approved proposal waits for its facts.
type FactsUnread struct{}

func (FactsUnread) apply(m *move) {
	if m.p.State == store.Approved && !m.p.FactsUnread {
		m.p.FactsUnread = true
		m.redraw()
	}
}

// Answered ends the latest attempt with what the executor's adapter knows of it.
type Answered struct {
	Outcome store.Outcome
	Detail  string
	Result  jsontext.Value
	Masks   policy.Masks
	// RetryAt is the earliest time for another attempt.
	RetryAt time.Time
}

func (e Answered) apply(m *move) {
	if m.p.State != store.Indeterminate { // a reply can be recorded late
		m.require(store.Executing)
	}
	state := outcomeState(*m.p, e.Outcome)
	if state == m.p.State {
		return // the sweep has already said so
	}
	if !m.p.Erased() {
		e.keepResult(m)
	}
	if state == store.Indeterminate {
		m.p.ResendAfter = e.RetryAt
	}
	m.endAttempt(state, store.EventAnswered, e.Outcome, e.Detail)
	if state == store.Approved {
		m.queueDispatch(e.RetryAt)
	}
}

func (e Answered) keepResult(m *move) {
	m.p.ResultMasks = e.Masks
	m.p.Result = e.Result
	if len(e.Result) == 0 {
		m.p.Result = nil // an empty value is not valid JSON, and could not be stored
	}
}

// TimedOut ends an attempt whose worker never came back.
type TimedOut struct{}

func (TimedOut) apply(m *move) {
	m.require(store.Executing)
	state := outcomeState(*m.p, store.Unknown)
	m.endAttempt(state, store.EventTimedOut, store.Unknown, "no answer was recorded in time")
}

func (m *move) endAttempt(state store.State, event store.Event, outcome store.Outcome, detail string) {
	m.enter(state, store.Entry{Event: event, Codes: []string{string(outcome)}})
	m.setLastOutcome(outcome, detail)
	m.followUp()
}

func (m *move) setLastOutcome(outcome store.Outcome, detail string) {
	if n := len(m.p.Attempts); n > 0 {
		m.p.Attempts[n-1].Outcome = outcome
		m.p.Attempts[n-1].Detail = detail
	}
}

func outcomeState(p store.Proposal, outcome store.Outcome) store.State {
	isResend := p.FirstInDoubt() >= 0 && p.FirstInDoubt() < len(p.Attempts)-1
	isRead := p.Verdict.OnlyReads() && !p.Plan.Caller
	switch {
	case outcome == store.Accepted:
		return store.Executed
	case isResend: // a refused resend says nothing of the first call
		return store.Indeterminate
	case outcome == store.NotSent && p.State == store.Executing:
		return store.Approved
	case outcome == store.NotSent, outcome == store.Declined, isRead: // a read has no effect to be unsure of
		return store.Failed
	default:
		return store.Indeterminate
	}
}
