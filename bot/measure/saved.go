package measure

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// grantCode starts the code of a proposal that a grant covered.
const grantCode = "grant"

// click is one decision. On a shared card it has an entry for each proposal that it covered, and no other
// decision comes between those.
type click struct {
	card policy.ID
	at   time.Time
	// seen counts its entries so far, out of total.
	seen, total int
	// needed is set once it has covered a proposal that needed a decision of its own.
	needed bool
	// timed is set once it has counted as a first review.
	timed bool
	// approved lists the keys under which it has counted as an approval.
	approved []Key
}

// follow moves on to the entry of a decision, and reports whether that starts a new click.
func (c *click) follow(e *store.Entry) (isNew bool) {
	isNew = c.seen >= c.total || c.card != e.SharedCard || !c.at.Equal(e.At)
	if isNew {
		*c = click{card: e.SharedCard, at: e.At, total: e.Together}
	}
	c.seen++
	return isNew
}

// spares reports whether the click has saved a decision on the proposal. A step that would have needed no review
// by itself saves none.
func (c *click) spares(p *store.Proposal) bool {
	if p.Verdict.Cites(policy.InPlan) {
		return false
	}
	spared := c.needed
	c.needed = true
	return spared
}

// observeWaiver counts a proposal that its tier would have sent for review, had nothing allowed it.
func (f *Figures) observeWaiver(e *store.Entry) {
	if e.State != store.Approved || !e.Tier.Above(policy.Prepare) {
		return
	}
	cites := func(prefix string) bool {
		return slices.ContainsFunc(e.Codes, func(code string) bool { return strings.HasPrefix(code, prefix) })
	}
	byGrant := cites(grantCode)
	f.count(SavedByGrants, byGrant)
	f.count(SavedByRules, !byGrant && cites(string(policy.RuleFired)+":"))
}

// saved counts the decisions that nobody had to make.
func (f *Figures) saved() int {
	return f.Counts[SavedByBatches] + f.Counts[SavedByGrants] + f.Counts[SavedByRules]
}

func (s Summary) savedTable() Table {
	return s.table("Decisions saved",
		counted("By batches", SavedByBatches), counted("By grants", SavedByGrants),
		counted("By allow rules", SavedByRules))
}

func (f *Figures) savedSentence() string {
	return fmt.Sprintf("Reviewers made %s. Batches saved them %d, grants %d, and allow rules %d.",
		english.Plural(f.Counts[Decisions], "decision", ""),
		f.Counts[SavedByBatches], f.Counts[SavedByGrants], f.Counts[SavedByRules])
}
