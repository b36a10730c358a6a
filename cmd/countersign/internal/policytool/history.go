package policytool

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// replayHistory is the history that a candidate policy would have built up. The stored verdicts cannot supply it,
// because the server tracks only what the policy in force asks about.
type replayHistory struct {
	budgets      budgets
	lastProposed map[session]time.Time
	// inherited is the idle time that a superseded proposal hands to its successor.
	inherited map[policy.ID]time.Duration
	// firstRun is when an action first ran for each counterparty.
	firstRun map[policy.Digest]time.Time
	marks    replayMarks
}

type session struct {
	agent policy.AgentName
	name  string
}

func newReplayHistory(candidate *policy.Policy) replayHistory {
	return replayHistory{
		budgets:      budgets{},
		marks:        replayMarks{candidate, map[store.MarkHolder]map[policy.Mark][]store.LeftMark{}},
		lastProposed: map[session]time.Time{},
		inherited:    map[policy.ID]time.Duration{},
		firstRun:     map[policy.Digest]time.Time{},
	}
}

// arrive notes that the proposal was made, and returns what had gone before it.
func (h replayHistory) arrive(p store.Proposal, draft *policy.Draft) policy.History {
	history := policy.History{Used: map[string]int64{}, Idle: h.idle(p), Marks: h.marks.against(p)}
	history.NewCounterparty = slices.ContainsFunc(draft.Counterparties, func(party policy.Digest) bool {
		at, met := h.firstRun[party]
		return !met || at.After(p.CreatedAt)
	})
	for _, c := range draft.Evaluate(p.CreatedAt, history).Charges() {
		history.Used[c.Limit] = h.budgets.used(c.Budget, p.CreatedAt, p.Supersedes)
	}
	return history
}

func (h replayHistory) idle(p store.Proposal) time.Duration {
	idle, inherits := h.inherited[p.Supersedes]
	if !inherits {
		key := session{p.Agent, p.Claims.Session}
		idle = policy.Never
		if last, proposed := h.lastProposed[key]; proposed {
			idle = max(0, p.CreatedAt.Sub(last))
		}
		h.lastProposed[key] = p.CreatedAt
	}
	if p.SupersededBy != "" {
		h.inherited[p.ID] = idle
	}
	return idle
}

// admit notes what would have followed from the candidate's verdict.
func (h replayHistory) admit(p store.Proposal, draft *policy.Draft, verdict policy.Verdict) {
	h.budgets.charge(p, verdict)
	h.marks.leave(p, verdict.Outcome)
	if verdict.Outcome == policy.Deny || !p.Ran() || len(p.Attempts) == 0 {
		return
	}
	ran := p.Attempts[len(p.Attempts)-1].StartedAt
	for _, party := range draft.Counterparties {
		if at, met := h.firstRun[party]; !met || ran.Before(at) {
			h.firstRun[party] = ran
		}
	}
}
