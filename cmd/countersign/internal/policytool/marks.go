package policytool

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// caseMarks refuses a mark that no action leaves, since the case would test what cannot happen.
func caseMarks(rules *policy.Policy, marks []policy.Mark) (sources policy.MarkSources, _ error) {
	for _, mark := range marks {
		if !slices.Contains(rules.Marks(), mark) {
			problem := "has a mark that no action leaves: " + yamlfile.Unknown("mark", mark, rules.Marks())
			return nil, policy.Invalid("history.marks", problem)
		}
		sources = sources.With(policy.MarkSource{Mark: mark, Proposal: earlierProposal})
	}
	return sources, nil
}

// replayMarks holds the marks that a candidate policy would have left, in the order in which their proposals came.
type replayMarks struct {
	candidate *policy.Policy
	left      map[store.MarkHolder]map[policy.Mark][]store.LeftMark
}

// leave notes the marks that the proposal would have left under that outcome.
func (r replayMarks) leave(p store.Proposal, outcome policy.Outcome) {
	at, runs := wouldRunAt(p, outcome)
	if !runs || p.Agent == policy.UndoAgent {
		return
	}
	holder := store.HolderOf(p.Agent, p.SessionID)
	for _, mark := range r.candidate.MarksOf(p.Action) {
		if r.left[holder] == nil {
			r.left[holder] = map[policy.Mark][]store.LeftMark{}
		}
		source := policy.MarkSource{Mark: mark, Proposal: p.ID, Action: p.Action}
		r.left[holder][mark] = append(r.left[holder][mark], store.LeftMark{MarkSource: source, At: at})
	}
}

// wouldRunAt takes what people and the agent did as given, unless the outcome would have spared the review.
func wouldRunAt(p store.Proposal, outcome policy.Outcome) (_ time.Time, runs bool) {
	switch {
	case outcome == policy.Allow && p.Verdict.Outcome != policy.Allow:
		return p.CreatedAt, true
	case outcome == policy.Deny || len(p.Attempts) == 0:
		return time.Time{}, false
	default:
		return p.Attempts[0].StartedAt, true
	}
}

// against returns the marks that the proposal would have met.
func (r replayMarks) against(p store.Proposal) (sources policy.MarkSources) {
	holder := store.HolderOf(p.Agent, p.SessionID)
	for mark, all := range r.left[holder] {
		for holder.IsAgent() && len(all) > 0 && p.CreatedAt.Sub(all[0].At) >= policy.AgentMarkLife {
			all = all[1:]
		}
		r.left[holder][mark] = all
		counts := func(left store.LeftMark) bool {
			age := p.CreatedAt.Sub(left.At)
			return age >= 0 && (!holder.IsAgent() || age < policy.AgentMarkLife)
		}
		if i := slices.IndexFunc(all, counts); i >= 0 {
			sources = sources.With(all[i].MarkSource)
		}
	}
	return sources
}
