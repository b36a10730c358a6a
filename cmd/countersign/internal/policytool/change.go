package policytool

import (
	"iter"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Proposals yields stored proposals from the oldest on, and ends after an error.
type Proposals = iter.Seq2[store.Proposal, error]

// Change is a stored proposal that would have been judged otherwise.
type Change struct {
	ID      policy.ID         `json:"id"`
	Time    time.Time         `json:"time"`
	Agent   policy.AgentName  `json:"agent"`
	Action  policy.ActionName `json:"action"`
	Summary string            `json:"summary"`
	// State is what really came of it.
	State store.State    `json:"state"`
	Was   VerdictSummary `json:"was"`
	Would VerdictSummary `json:"would"`
	Why   string         `json:"why,omitzero"`
}

func changeOf(p store.Proposal, rules *policy.Policy, would VerdictSummary, why string) Change {
	scrub := scrubberOf(p, rules)
	return Change{
		ID: p.ID, Time: p.CreatedAt, Agent: p.Agent, Action: p.Action, Summary: scrub(p.Wording.Summary),
		State: p.State, Was: summarize(p.Verdict), Would: would, Why: scrub(why),
	}
}

func (c Change) tree() *tree {
	t := treef("%s %s %s: %s", c.ID, timestamp(c.Time), c.Agent, c.Summary)
	t.addf("was: %s (%s)", c.Was, c.State)
	t.addf("would be: %s", c.Would)
	if c.Why != "" {
		t.addf("why: %s", c.Why)
	}
	return t
}
