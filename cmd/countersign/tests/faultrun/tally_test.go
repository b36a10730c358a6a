//go:build linux

package faultrun

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// breach is a way to break a guarantee.
type breach string

const (
	lostProposal   breach = "acknowledged proposals lost"
	lostClick      breach = "acknowledged clicks lost"
	twoProposals   breach = "keys with two proposals"
	twoEffects     breach = "effects twice"
	blindResend    breach = "calls sent again that may have landed"
	unapproved     breach = "calls unapproved"
	altered        breach = "calls with other arguments"
	falseOutcome   breach = "outcomes untrue"
	unfinished     breach = "proposals unfinished"
	untrueCard     breach = "cards untrue"
	missingCard    breach = "cards missing"
	doubledCard    breach = "cards or notices doubled"
	brokenChain    breach = "audit chains broken"
	crashedServer  breach = "servers that crashed"
	staleFacts     breach = "calls on stale facts"
	unrecordedCall breach = "calls late or unreserved, and not recorded"
	twoClaims      breach = "approvals claimed twice"
	lostClaim      breach = "claims or their reports lost"
	unnoticedLoss  breach = "failovers that lost commits unnoticed"
	stuckGate      breach = "faults that left the gate stuck"
	outOfTurn      breach = "steps out of turn, or after their plan stopped"
	pastGrant      breach = "calls past a grant's bounds"
	falseAnswer    breach = "answers that nobody gave"
	wrongAnswer    breach = "wrong answers and calls"
)

var breaches = []breach{
	lostProposal, lostClick, twoProposals, twoEffects, blindResend, unapproved, altered, falseOutcome,
	unfinished, untrueCard, missingCard, doubledCard, brokenChain, crashedServer, wrongAnswer,
	staleFacts, unrecordedCall, twoClaims, lostClaim, unnoticedLoss, stuckGate,
	outOfTurn, pastGrant, falseAnswer,
}

const examplesShown = 3

// tally counts what happened, and what must not have.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	found  map[breach][]string
}

func newTally() *tally { return &tally{counts: map[string]int{}, found: map[breach][]string{}} }

func (t *tally) count(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what]++
}

func (t *tally) counted(what string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[what]
}

func (t *tally) breach(kind breach, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.found[kind] = append(t.found[kind], fmt.Sprintf(format, args...))
}

// report fails the test for each kind of breach that was found, and returns all the counts.
func (t *tally) report(tb testing.TB) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&table, "\n%8d  %s", t.counts[what], what)
	}
	for _, kind := range breaches {
		found := t.found[kind]
		fmt.Fprintf(&table, "\n%8d  %s", len(found), kind)
		if len(found) > 0 {
			tb.Errorf("%d %s, such as:\n%s", len(found), kind, strings.Join(found[:min(len(found), examplesShown)], "\n"))
		}
	}
	return table.String()
}
