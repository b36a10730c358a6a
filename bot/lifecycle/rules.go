package lifecycle

import (
	"time"

	"github.com/countersign-bot/countersign/store"
)

// Rules tell the store what a proposal means for the records that it derives from it.
type Rules struct{}

var _ store.Rules = Rules{}

// BudgetUsage implements [store.Rules].
func (Rules) BudgetUsage(p store.Proposal) []store.Tally { return budgetUsage(p) }

// CounterpartyRuns implements [store.Rules].
func (Rules) CounterpartyRuns(p store.Proposal) []store.Tally { return counterpartyRuns(p) }

// MattersAfter implements [store.Rules]. An outcome that its agent has yet to receive matters at any age.
func (Rules) MattersAfter(p store.Proposal, horizon time.Time) bool {
	unreceived := p.UntilReceived && !p.Received && MayHaveRun(p)
	return !p.Done() || p.ChangedAt.After(horizon) || unreceived
}
