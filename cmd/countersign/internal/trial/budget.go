package trial

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// budgets stands in for the server's counters. Time must not run backwards from one call to the next.
type budgets map[policy.Digest]*budget

type budget struct {
	total int64
	holds []hold // the soonest to end first
}

// hold is an amount that counts until it leaves the window or is released.
type hold struct {
	proposal policy.ID
	amount   int64
	until    time.Time
}

// used returns what the budget holds, apart from the proposal that the one being judged replaces.
func (all budgets) used(key policy.Digest, now time.Time, replaced policy.ID) int64 {
	b := all[key]
	if b == nil {
		return 0
	}
	for len(b.holds) > 0 && !b.holds[0].until.After(now) {
		b.total, b.holds = b.total-b.holds[0].amount, b.holds[1:]
	}
	if replaced != "" {
		if i := slices.IndexFunc(b.holds, func(h hold) bool { return h.proposal == replaced }); i >= 0 {
			return b.total - b.holds[i].amount
		}
	}
	return b.total
}

// charge books what the candidate's verdict would have charged for the proposal.
func (all budgets) charge(p store.Proposal, v policy.Verdict) {
	for _, c := range v.Charges {
		if !c.Counted {
			continue
		}
		h := hold{p.ID, c.Amount, c.Window.From(p.CreatedAt)}
		if released(p, v.Outcome) && p.ChangedAt.Before(h.until) {
			h.until = p.ChangedAt
		}
		if all[c.Budget] == nil {
			all[c.Budget] = &budget{}
		}
		b := all[c.Budget]
		i, _ := slices.BinarySearchFunc(b.holds, h.until, func(h hold, t time.Time) int { return h.until.Compare(t) })
		b.total, b.holds = b.total+h.amount, slices.Insert(b.holds, i, h)
	}
}

// released reports whether the proposal would be known not to have run, given the candidate's outcome.
func released(p store.Proposal, would policy.Outcome) bool {
	switch p.State {
	case store.Superseded:
		return true // its successor is charged instead
	case store.Failed:
		return !p.Plan.Caller // an agent's own report releases nothing
	case store.Rejected, store.Expired, store.Withdrawn, store.Revoked:
		return would == policy.Review || p.Verdict.Outcome == policy.Allow // or it would have run before anyone could stop it
	default:
		return false
	}
}
