package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxResends   = 5
	resendWithin = time.Hour
	// verifyGrace is how long past its time a verification may wait for a worker, before it is given up.
	verifyGrace = time.Hour
)

// followUp arranges what comes after an attempt: first a look at the target, and only then a resend.
func (m *move) followUp() {
	within := m.p.Plan.VerifyWithin
	if m.p.State == store.Indeterminate {
		within = cmp.Or(m.p.Plan.SearchWithin, within)
	}
	if within > 0 && (m.p.State == store.Executed || m.p.State == store.Indeterminate) {
		m.p.Verification = ""
		m.p.VerifyUntil = within.From(m.now)
		m.p.DueAt = m.p.VerifyUntil.Add(verifyGrace)
		m.queue(store.Job{Kind: store.Verify, Executor: m.p.Executor})
	} else {
		m.resendIfSafe()
	}
}

func (m *move) resendIfSafe() {
	first := m.p.FirstInDoubt()
	if m.p.State != store.Indeterminate || !m.p.Plan.Idempotent || first < 0 {
		return
	}
	resends := len(m.p.Attempts) - 1 - first
	last := m.p.Attempts[len(m.p.Attempts)-1]
	tooOld := m.p.Attempts[first].StartedAt.Add(resendWithin)
	until := slices.MinFunc([]time.Time{tooOld, Deadline(*m.p)}, time.Time.Compare)
	at := slices.MaxFunc([]time.Time{m.now.Add(time.Second << resends), m.p.ResendAfter}, time.Time.Compare)
	if resends < maxResends && last.Outcome != store.Declined && at.Before(until) {
		m.p.Resending = true
		m.p.DueAt = until
		m.queueDispatch(at)
	}
}

// Observed is a look at the target.
type Observed struct {
	Finding policy.Finding
	Detail  string
	Seen    jsontext.Value // masked
	// Last is set if it began once the time for verifying was up. Only then does anything but a match count,
	// since a target may be slow to show a change.
	Last bool
}

func (e Observed) apply(m *move) {
	m.addObservation(e.Finding, e.Detail)
	if !m.p.Erased() {
		m.p.Seen = e.Seen
	}

	entry := store.Entry{Event: store.EventChecked, Codes: []string{string(e.Finding)}}
	contradicts := e.Finding == policy.Contradictory || (e.Finding == policy.Absent && m.p.State == store.Executed)
	switch {
	case e.Finding == policy.Verified:
		m.enter(store.Verified, entry)
	case e.Last && contradicts:
		m.enter(store.Contradictory, entry)
	case e.Last: // absence after a lost reply is no proof: the call may yet land
		m.stopFollowing(entry)
		m.resendIfSafe()
	default:
		return
	}
	m.p.Verification = e.Finding
	if e.Finding == policy.StillPending {
		m.p.Verification = policy.Unreadable
	}
}

// addObservation merges a look with the one before if both showed the same, unless an audit entry covers that one.
func (m *move) addObservation(finding policy.Finding, detail string) {
	seen := store.Observation{At: m.now, Finding: finding, Detail: detail, Times: 1, Attempts: len(m.p.Attempts)}
	earlier := m.p.Observations
	if n := len(earlier); n > m.p.Coverage.Observations {
		last := earlier[n-1]
		if last.Finding == finding && last.Detail == detail && last.Attempts == seen.Attempts {
			seen.Times += last.Times
			earlier = earlier[:n-1]
		}
	}
	m.p.Observations = append(slices.Clip(earlier), seen)
	m.dirty = true
}

// GaveUp ends a verification or a resend that cannot or must not be made. The state stays as it is.
type GaveUp struct{ Code string }

func (e GaveUp) apply(m *move) {
	if !m.p.VerifyUntil.IsZero() {
		m.p.Verification = policy.Unreadable
	}
	m.stopFollowing(store.Entry{Event: store.EventGaveUp, Codes: []string{e.Code}})
}

func (m *move) stopFollowing(entry store.Entry) {
	if m.p.State != store.Executed {
		m.require(store.Indeterminate)
	}
	m.p.DueAt = time.Time{}
	m.p.VerifyUntil = time.Time{}
	m.p.Resending = false
	m.audit(entry)
	m.revise()
}

// Settled is a person's finding on an unknown outcome.
type Settled struct {
	Decision store.Decision
	As       store.State
}

func (e Settled) apply(m *move) {
	m.require(store.Indeterminate)
	m.p.Decisions = append(m.p.Decisions, e.Decision)
	if m.p.Erased() {
		m.p.Resource = ""
	}
	m.enter(e.As, decisionEntry(store.EventSettled, e.Decision))
}

// Marked notes what became of a finished action.
type Marked struct{ Decision store.Decision }

func (e Marked) apply(m *move) {
	m.p.Decisions = append(m.p.Decisions, e.Decision)
	m.audit(decisionEntry(store.EventMarked, e.Decision))
	m.redraw()
}

// UndoProposed ties a finished action to the proposal that would reverse it.
type UndoProposed struct {
	Decision store.Decision
	Undo     policy.ID
}

func (e UndoProposed) apply(m *move) {
	m.p.UndoneBy, m.p.UndoState = e.Undo, store.Pending
	entry := decisionEntry(store.EventUndoProposed, e.Decision)
	entry.Codes = []string{string(e.Undo)}
	m.audit(entry)
	m.redraw()
}

// UndoEnded notes how the undo, or its last successor, came out.
type UndoEnded struct {
	Undo  policy.ID
	State store.State
}

func (e UndoEnded) apply(m *move) {
	if e.Undo != m.p.UndoneBy {
		m.audit(store.Entry{Event: store.EventUndoReplaced, Codes: []string{string(e.Undo)}})
	}
	m.p.UndoneBy, m.p.UndoState = e.Undo, e.State
	m.redraw()
}
