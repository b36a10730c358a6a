// Package lifecycle holds the legal moves of a proposal. A move is a pure function from a proposal and
// events to the next proposal, its audit entries and its outbox jobs, which the store commits together.
// Whether an event should happen is for the caller to judge; here an illegal one is an error.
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
	"":                  {store.Denied, store.Pending, store.Approved},
	store.Pending:       {store.Approved, store.Rejected, store.Expired, store.Withdrawn, store.Superseded, store.Revoked},
	store.Approved:      {store.Executing, store.Expired, store.Withdrawn, store.Superseded, store.Revoked},
	store.Executing:     {store.Executed, store.Failed, store.Indeterminate, store.Approved},
	store.Executed:      {store.Verified, store.Contradictory},
	store.Failed:        {store.Executed}, // only by a late reply
	store.Indeterminate: {store.Executed, store.Failed, store.Verified, store.Contradictory, store.Executing},
}

// Allows reports whether a proposal can go from one state to the other.
func Allows(from, to store.State) bool { return slices.Contains(moves[from], to) }

// WaitingKey names the count of an agent's pending proposals in which the group has a seat.
func WaitingKey(agent policy.AgentName, group policy.GroupName) store.TallyKey {
	return store.NewTallyKey("waiting", string(agent), string(group))
}

// linger is how long the card of a running action waits for the outcome, so that a quick one costs the
// platform one update instead of two.
const linger = 500 * time.Millisecond

// Event is something that happens to a proposal.
type Event interface{ apply(*move) }

// Apply returns the proposal after the events, and what must be committed for that.
func Apply(p store.Proposal, now time.Time, events ...Event) (store.Proposal, store.Change, error) {
	next := []store.Proposal{p}
	m := move{p: &next[0], now: now, covered: p}
	m.p.Decisions, m.p.Attempts, m.p.Cards = slices.Clone(p.Decisions), slices.Clone(p.Attempts), slices.Clone(p.Cards)
	for _, event := range events {
		before := *m.p
		event.apply(&m)
		if m.err != nil {
			return p, store.Change{}, m.err
		}
		m.account(before)
		m.passTurn()
		m.cover()
	}
	m.noteEnding(p)
	if m.p.Revision != p.Revision {
		for i, card := range m.p.Cards {
			if !card.Queued && card.MessageID != "" {
				m.queueCard(i)
			}
		}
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
	if waiting := map[store.State]int{store.Pending: 1}; waiting[state] != waiting[m.p.State] {
		for _, group := range m.p.Verdict.Groups() {
			m.change.Tallies = append(m.change.Tallies, store.Tally{Key: WaitingKey(m.p.Agent, group), Count: waiting[state] - waiting[m.p.State]})
		}
	}
	m.p.VerifyUntil, m.p.Resending = time.Time{}, false
	m.p.State, m.p.DueAt, entry.State = state, time.Time{}, state
	if state == store.Pending || state == store.Approved {
		m.p.DueAt = Deadline(*m.p)
	}
	m.audit(entry)
	m.revise()
}

// passTurn gives an exclusive proposal its resource's turn from its reservation until all is known that
// will be: before then, the facts may not show its effect yet.
func (m *move) passTurn() {
	takes := m.p.Plan.Exclusive && m.p.State == store.Executing
	keeps := m.p.HasTurn && !m.p.Done() && m.p.State != store.Approved
	m.p.HasTurn = takes || keeps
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

func (m *move) redraw() { m.p.Revision, m.dirty = m.p.Revision+1, true }

func (m *move) audit(entry store.Entry) {
	entry.At, entry.Proposal, entry.Digest, entry.Agent, entry.Action = m.now, m.p.ID, m.p.Digest, m.p.Agent, recordedAction(*m.p)
	m.change.Entries = append(m.change.Entries, entry)
}

func recordedAction(p store.Proposal) policy.ActionName {
	if p.Verdict.Cites(policy.UnknownAction) {
		return p.Action.ForRecord()
	}
	return p.Action
}

func (m *move) queue(job store.Job) {
	job.Proposal, job.Agent, job.CreatedAt = m.p.ID, m.p.Agent, m.now
	m.change.Jobs = append(m.change.Jobs, job)
}

func (m *move) queueDispatch(notBefore time.Time) {
	job := store.Job{Kind: store.Dispatch, Executor: m.p.Executor, NotBefore: notBefore}
	if m.p.Plan.Exclusive {
		job.FactsOf = m.p.Action
	}
	if !m.p.Plan.Caller {
		m.queue(job)
	}
}

func (m *move) queueCard(i int) {
	card := &m.p.Cards[i]
	job := store.Job{Kind: store.UpdateCard, Channel: card.Channel}
	switch {
	case card.MessageID == "":
		job.Kind = store.PostCard
	case !m.p.Done() && m.p.State != store.Pending:
		job.NotBefore = m.p.ChangedAt.Add(linger)
	}
	card.Queued, m.dirty = true, true
	m.queue(job)
}
