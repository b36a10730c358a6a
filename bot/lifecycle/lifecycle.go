// Package lifecycle holds the legal moves of a proposal, and what each state means for budgets and resources.
//
// A move is a pure function from a proposal and events to the next proposal, its audit entries and its
// outbox jobs, which the store commits together. Whether an event should happen is for the caller to judge;
// here an illegal one is an error.
package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// moves lists the states that each state can become.
var moves = map[store.State][]store.State{
	"": {store.Denied, store.Pending, store.Approved},
	store.Pending: {
		store.Approved, store.Rejected, store.Expired, store.Withdrawn, store.Superseded, store.Revoked,
	},
	store.Approved:      {store.Executing, store.Expired, store.Withdrawn, store.Superseded, store.Revoked},
	store.Executing:     {store.Executed, store.Failed, store.Indeterminate, store.Approved},
	store.Executed:      {store.Verified, store.Contradictory},
	store.Failed:        {store.Executed}, // only by a late reply
	store.Indeterminate: {store.Executed, store.Failed, store.Verified, store.Contradictory, store.Executing},
}

// Allows reports whether a proposal can go from one state to the other.
func Allows(from, to store.State) bool { return slices.Contains(moves[from], to) }

// Reaches reports whether a proposal can get from one state to the other, in any number of moves.
func Reaches(from, to store.State) bool {
	reached := []store.State{from}
	for i := 0; i < len(reached); i++ {
		for _, next := range moves[reached[i]] {
			if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return slices.Contains(reached, to)
}

// WaitingKey names the count of an agent's pending proposals in which the group has a seat.
func WaitingKey(agent policy.AgentName, group policy.GroupName) store.TallyKey {
	return store.NewTallyKey("waiting", string(agent), string(group))
}

// Event is something that happens to a proposal.
type Event interface{ apply(*move) }

// Apply returns the proposal after the events, and what must be committed for that.
func Apply(p store.Proposal, now time.Time, events ...Event) (store.Proposal, store.Change, error) {
	next := []store.Proposal{p}
	m := move{p: &next[0], now: now, covered: p}
	m.p.Decisions = slices.Clone(p.Decisions)
	m.p.Attempts = slices.Clone(p.Attempts)
	m.p.Cards = slices.Clone(p.Cards)
	for _, event := range events {
		before := *m.p
		event.apply(&m)
		if m.err != nil {
			return p, store.Change{}, m.err
		}
		m.account(before)
		m.updateLock()
		m.cover()
	}
	m.noteEnding(p)
	if m.p.Revision != p.Revision {
		m.post((*posting).refresh)
	}
	switch {
	case p.State == "":
		m.change.Created = next
	case m.dirty:
		m.change.Updated = next
	}
	return *m.p, m.change, nil
}

type move struct {
	p      *store.Proposal
	now    time.Time
	change store.Change
	dirty  bool
	err    error

	// covered is the proposal as of the latest hashes, which are in the first coveredEntries entries.
	covered        store.Proposal
	coveredEntries int
	// hashes are set if the event has brought its own.
	hashes store.Hashes
}

// enter changes the state and records why. Nothing else assigns to the state.
func (m *move) enter(state store.State, entry store.Entry) {
	if !Allows(m.p.State, state) {
		m.err = fmt.Errorf("proposal %s cannot go from %q to %q", m.p.ID, m.p.State, state)
		return
	}
	if state == store.Pending {
		m.countWaiting(+1)
	} else if m.p.State == store.Pending {
		m.countWaiting(-1)
	}
	m.p.State = state
	m.p.VerifyUntil = time.Time{}
	m.p.Resending = false
	m.p.DueAt = time.Time{}
	if state == store.Pending || state == store.Approved {
		m.p.DueAt = Deadline(*m.p)
	}
	entry.State = state
	m.audit(entry)
	m.revise()
}

func (m *move) countWaiting(by int) {
	for _, group := range m.p.Verdict.Groups() {
		m.change.Tallies = append(m.change.Tallies, store.Tally{Key: WaitingKey(m.p.Agent, group), Count: by})
	}
}

// updateLock has an exclusive proposal hold its resource's lock from its reservation until it is done, or is back
// to approved. Until then, the facts that another proposal reads may not show its effect.
func (m *move) updateLock() {
	takes := m.p.Plan.Exclusive && m.p.State == store.Executing
	keeps := m.p.HoldsLock && !m.p.Done() && m.p.State != store.Approved
	m.p.HoldsLock = takes || keeps
}

func (m *move) require(state store.State) {
	if m.p.State != state {
		m.err = fmt.Errorf("proposal %s is %s, not %s", m.p.ID, m.p.State, state)
	}
}

// revise notes a step of the proposal, which the cards must show.
func (m *move) revise() {
	m.p.ChangedAt = m.now
	m.redraw()
}

func (m *move) redraw() {
	m.p.Revision++
	m.dirty = true
}

func (m *move) audit(entry store.Entry) {
	entry.At = m.now
	entry.Proposal = m.p.ID
	entry.Digest = m.p.Digest
	entry.Agent = m.p.Agent
	entry.Action = recordedAction(*m.p)
	m.change.Entries = append(m.change.Entries, entry)
}

func recordedAction(p store.Proposal) policy.ActionName {
	if p.Verdict.Cites(policy.UnknownAction) {
		return p.Action.ForRecord()
	}
	return p.Action
}

func (m *move) queue(job store.Job) {
	job.Proposal = m.p.ID
	job.Agent = m.p.Agent
	job.CreatedAt = m.now
	m.change.Jobs = append(m.change.Jobs, job)
}

func (m *move) queueDispatch(notBefore time.Time) {
	job := store.Job{Kind: store.Dispatch, Executor: m.p.Executor, NotBefore: notBefore}
	if m.p.Plan.Exclusive {
		job.FactsOf = m.p.Action
	}
	if !m.p.Plan.Caller && !m.p.AwaitsStep {
		m.queue(job)
	}
}
