package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A proposal's charges are held for as long as its call may still be sent. Then they are released if the call
// had no effect, and are otherwise spent at that moment. So no window sees more run than was admitted.

// Released reports whether the proposal has given its charges back to their budgets.
func Released(p store.Proposal) bool { return !MayStillSend(p) && !MayHaveRun(p) }

// ChargedUntil estimates when the proposal's charges stop counting in a window. It is for replaying history.
func ChargedUntil(p store.Proposal, window policy.Period) time.Time {
	switch {
	case Released(p):
		return p.ChangedAt
	case MayHaveRun(p):
		return window.From(p.LastAttemptAt())
	default:
		return window.From(p.ExpiresAt)
	}
}

// Holds returns what a proposal with the verdict adds to the counters of its budgets while it may still be sent.
func Holds(verdict policy.Verdict) (tallies []store.Tally) {
	for _, charge := range verdict.Charges {
		if charge.Counted {
			tallies = append(tallies, store.HeldTally(charge))
		}
	}
	return tallies
}

// budgetUsage returns what the proposal, as it stands, adds to the counters of its budgets.
func budgetUsage(p store.Proposal) (tallies []store.Tally) {
	switch {
	case Released(p):
		return nil
	case MayStillSend(p):
		return Holds(p.Verdict)
	}
	for _, charge := range p.Verdict.Charges {
		if charge.Counted {
			tallies = append(tallies, store.SpentTallies(charge, cmp.Or(p.ChargedAt, p.CreatedAt))...)
		}
	}
	return tallies
}

// counterpartyRuns returns what the proposal, as it stands, adds to the counters of its counterparties.
func counterpartyRuns(p store.Proposal) (tallies []store.Tally) {
	if !p.Ran() {
		return nil
	}
	for _, party := range p.Counterparties {
		tallies = append(tallies, store.Tally{Key: store.CounterpartyKey(party), Count: 1})
	}
	return tallies
}

// account keeps the counters that the policy reads in step with an event.
func (m *move) account(before store.Proposal) {
	if before.State == m.p.State && before.Done() == m.p.Done() {
		return
	}
	if MayStillSend(before) && !MayStillSend(*m.p) && len(m.p.Verdict.Charges) > 0 {
		m.p.ChargedAt = m.now
	}
	m.recount(budgetUsage(before), budgetUsage(*m.p))
	m.recount(counterpartyRuns(before), counterpartyRuns(*m.p))
}

func (m *move) recount(before, after []store.Tally) {
	if slices.Equal(before, after) {
		return
	}
	for _, tally := range before {
		m.change.Tallies = append(m.change.Tallies, store.Tally{Key: tally.Key, Count: -tally.Count})
	}
	m.change.Tallies = append(m.change.Tallies, after...)
}
