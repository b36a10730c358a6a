package policytool

import (
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// assumedGrant stands for an open grant that nobody has really opened.
func assumedGrant(name policy.GrantName) policy.Granted {
	return policy.Granted{ID: earlierProposal, Name: name, ByName: "A reviewer"}
}

// caseGrant refuses a grant that the policy lacks.
func caseGrant(rules *policy.Policy, name policy.GrantName) (policy.Granted, error) {
	switch {
	case name == "":
		return policy.Granted{}, nil
	case rules.Grant(name).Name == "":
		problem := "is not in the policy: " + yamlfile.Unknown("grant", name, rules.GrantNames())
		return policy.Granted{}, policy.Invalid("history.grant", problem)
	default:
		return assumedGrant(name), nil
	}
}

// GrantSaving is what one entry of `grants` would have saved, had reviewers always pressed Allow to approve.
type GrantSaving struct {
	Grant policy.GrantName `json:"grant"`
	// Opened counts the approvals that would have opened it, and Saved the later ones that it would have covered.
	Opened int `json:"opened"`
	Saved  int `json:"saved"`
	// Rejected counts the proposals that it would have covered, and that a person rejected.
	Rejected int `json:"rejected"`
}

func (s GrantSaving) tree() *tree {
	t := treef("The grant %s would have saved up to %d of %d approvals.", s.Grant, s.Saved, s.Saved+s.Opened)
	if s.Rejected > 0 {
		t.addf("It would also have let through %d that people rejected.", s.Rejected)
	}
	return t
}

// replayGrants follows the grants that a candidate policy would have offered.
type replayGrants struct {
	candidate *policy.Policy
	open      map[policy.Digest]*replayedGrant
	savings   map[policy.GrantName]*GrantSaving
}

type replayedGrant struct {
	from, until time.Time
	usesLeft    int
}

func newReplayGrants(candidate *policy.Policy) replayGrants {
	r := replayGrants{candidate, map[policy.Digest]*replayedGrant{}, map[policy.GrantName]*GrantSaving{}}
	for _, name := range candidate.GrantNames() {
		r.savings[name] = &GrantSaving{Grant: name}
	}
	return r
}

// observe takes a proposal that the candidate would have sent to review.
func (r replayGrants) observe(p store.Proposal, scopes []policy.GrantScope, offer policy.GrantName) {
	approvals := p.Approvals()
	approved := len(approvals) > 0 && !p.Overridden()
	rejected := p.State == store.Rejected
	if offer != "" && p.Step == 0 && p.Supersedes == "" {
		if saving := r.cover(p, scopes); saving != nil {
			if approved {
				saving.Saved++
			} else if rejected {
				saving.Rejected++
			}
			return
		}
	}
	for _, scope := range scopes {
		switch open := r.open[scope.Key]; {
		case rejected && open != nil && p.ChangedAt.Before(open.until):
			open.until = p.ChangedAt
		case approved && scope.Name == offer && p.Step == 0:
			terms := r.candidate.Grant(offer)
			at := approvals[0].At
			r.open[scope.Key] = &replayedGrant{from: at, until: terms.For.From(at), usesLeft: terms.Max - 1}
			r.savings[offer].Opened++
		}
	}
}

// cover uses a grant that would have been open when the proposal came, if there is one.
func (r replayGrants) cover(p store.Proposal, scopes []policy.GrantScope) *GrantSaving {
	for _, scope := range scopes {
		g := r.open[scope.Key]
		if scope.Applies && g != nil && g.usesLeft > 0 && !p.CreatedAt.Before(g.from) && p.CreatedAt.Before(g.until) {
			g.usesLeft--
			return r.savings[scope.Name]
		}
	}
	return nil
}

func (r replayGrants) report() (savings []GrantSaving) {
	for _, name := range r.candidate.GrantNames() {
		savings = append(savings, *r.savings[name])
	}
	return savings
}
