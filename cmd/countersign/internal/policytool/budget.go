package policytool

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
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
		b.total -= b.holds[0].amount
		b.holds = b.holds[1:]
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
		h := hold{p.ID, c.Amount, heldUntil(p, v.Outcome, c.Window)}
		if all[c.Budget] == nil {
			all[c.Budget] = &budget{}
		}
		b := all[c.Budget]
		i, _ := slices.BinarySearchFunc(b.holds, h.until, func(h hold, t time.Time) int { return h.until.Compare(t) })
		b.total += h.amount
		b.holds = slices.Insert(b.holds, i, h)
	}
}

// heldUntil returns when the proposal would have stopped counting, given the candidate's outcome.
func heldUntil(p store.Proposal, would policy.Outcome, window policy.Period) time.Time {
	// What only the candidate allows would have run before anyone could stop it.
	waits := would == policy.Review || p.Verdict.Outcome == policy.Allow
	switch {
	case p.State == store.Superseded: // its successor is charged instead
		return p.ChangedAt
	case p.State == store.Failed && lifecycle.Released(p):
		return p.ChangedAt
	case !waits, p.State == store.Denied:
		return window.From(p.CreatedAt)
	default:
		return lifecycle.ChargedUntil(p, window)
	}
}
