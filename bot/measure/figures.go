package measure

import (
	"time"

	"github.com/countersign-bot/countersign/store"
)

// Counter names something that is counted, in JSON and in a metric.
type Counter string

// The counters.
const (
	Proposals           Counter = "proposals"
	Reviews             Counter = "reviews"
	Decisions           Counter = "decisions"
	SavedByBatches      Counter = "decisions_saved_by_batches"
	SavedByGrants       Counter = "decisions_saved_by_grants"
	SavedByRules        Counter = "decisions_saved_by_allow_rules"
	Approvals           Counter = "approvals"
	Rejections          Counter = "rejections"
	Edits               Counter = "edits"
	LateApprovals       Counter = "approvals_close_to_expiry"
	Escalations         Counter = "escalations"
	Abandonments        Counter = "abandoned_after_escalation"
	Mismatches          Counter = "parameter_mismatches"
	Duplicates          Counter = "duplicate_attempts"
	Overrides           Counter = "overrides"
	Incidents           Counter = "incidents"
	UnreviewedIncidents Counter = "unreviewed_incidents"
	Reversals           Counter = "reversals"
)

// Counters lists every counter with its meaning.
var Counters = []struct {
	Name    Counter
	Meaning string
}{
	{Proposals, "Proposals made, whatever the verdict."},
	{Reviews, "Proposals sent for review."},
	{Decisions, "Approvals, rejections and edits by reviewers. One on a shared card counts once."},
	{SavedByBatches, "Decisions that were not needed, because proposals shared a card."},
	{SavedByGrants, "Proposals that a grant spared a review."},
	{SavedByRules, "Proposals that an allow rule spared a review."},
	{Approvals, "Proposals whose last seat a reviewer filled."},
	{Rejections, "Proposals that a reviewer rejected."},
	{Edits, "Proposals that a reviewer edited."},
	{LateApprovals, "Proposals approved in the last tenth of their lifetime."},
	{Escalations, "Proposals escalated at least once."},
	{Abandonments, "Escalated proposals that expired or were withdrawn while they waited."},
	{Mismatches, "Claims with other arguments than were approved, and stored proposals found altered."},
	{Duplicates, "Claims and presses of Approve for an approval that was already used or given."},
	{Overrides, "Reviews that a commander bypassed."},
	{Incidents, "Approved or overridden actions marked as part of an incident."},
	{UnreviewedIncidents, "Actions that needed no review, marked as part of an incident."},
	{Reversals, "Actions marked as reversed, or undone."},
}

// Outcomes are the states whose entering is counted.
var Outcomes = []store.State{
	store.Denied, store.Rejected, store.Expired, store.Withdrawn, store.Superseded, store.Revoked,
	store.Executed, store.Failed, store.Indeterminate, store.Verified, store.Contradictory,
}

// Figures are the measures of some proposals.
type Figures struct {
	Counts   map[Counter]int
	Outcomes map[store.State]int
	// FirstReview runs from a proposal to its first decision, and Closure from an override to the end of its review.
	FirstReview, Closure Times
	Queue                Queue
	// approvingClicks counts the decisions that filled the last seat of one proposal or more.
	approvingClicks int
}

// Queue is what waits for a decision at one moment.
type Queue struct {
	Waiting int
	Oldest  time.Duration
}

func (q *Queue) merge(other Queue) {
	q.Waiting += other.Waiting
	q.Oldest = max(q.Oldest, other.Oldest)
}

func newFigures() *Figures {
	return &Figures{Counts: map[Counter]int{}, Outcomes: map[store.State]int{}}
}

func (f *Figures) count(counter Counter, happened bool) {
	if happened {
		f.Counts[counter]++
	}
}

func (f *Figures) merge(other *Figures) {
	addAll(f.Counts, other.Counts)
	addAll(f.Outcomes, other.Outcomes)
	f.FirstReview.merge(other.FirstReview)
	f.Closure.merge(other.Closure)
	f.Queue.merge(other.Queue)
	f.approvingClicks += other.approvingClicks
}

func addAll[K comparable](sums, counts map[K]int) {
	for key, n := range counts {
		sums[key] += n
	}
}

// Decided counts the proposals whose review a reviewer ended.
func (f *Figures) Decided() int { return f.Counts[Approvals] + f.Counts[Rejections] + f.Counts[Edits] }

// rate is the counter's share of the decided proposals, or nil if there are none.
func (f *Figures) rate(counter Counter) *float64 {
	if f.Decided() == 0 {
		return nil
	}
	return new(float64(f.Counts[counter]) / float64(f.Decided()))
}
