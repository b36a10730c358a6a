package store

import "time"

// Rules say what a proposal means for the records that the store derives from it. Package lifecycle has them.
type Rules interface {
	// ChangesResource reports whether a change to a proposal concerns its resource. For a new proposal, before is
	// the zero value.
	ChangesResource(before, after *Proposal) bool
	// UpdateResource applies that change. The resource's slices and maps are shared, and must be copied to be changed.
	UpdateResource(r *Resource, before, after *Proposal)
	// ChangesSharedCard reports whether a change to a proposal concerns the card that it shares.
	ChangesSharedCard(before, after *Proposal) bool
	// UpdateSharedCard applies that change, and returns the jobs that post or redraw the card.
	UpdateSharedCard(c *SharedCard, before, after *Proposal) []Job
	// RebuildResource adds a stored proposal to a resource that is being worked out afresh.
	RebuildResource(r *Resource, p *Proposal)
	// BudgetUsage returns what the proposal, as it stands, adds to the counters of its budgets.
	BudgetUsage(p Proposal) []Tally
	// CounterpartyRuns returns what it adds to the counters of its counterparties.
	CounterpartyRuns(p Proposal) []Tally
	// MattersAfter reports whether a repeat or a cool-down that looks back to the horizon could rest on the proposal.
	MattersAfter(p Proposal, horizon time.Time) bool
}
