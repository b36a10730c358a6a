package measure_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAPeriodHoldsItsOwnEntriesAcrossPagesAndSkew(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		h := newHistory(t, db)
		for i := range 1500 {
			h.now = start.Add(time.Duration(i^1) * time.Minute) // each pair is out of order
			h.propose("pay", policy.Change)
		}
		h.now = start
		total := h.read(start.Add(101*time.Minute), start.Add(1303*time.Minute)).Total
		if total.Counts[measure.Proposals] != 1202 || total.Queue.Waiting != 1500 {
			t.Errorf("the period has %d proposals, and %d are waiting", total.Counts[measure.Proposals], total.Queue.Waiting)
		}
	})
}

func TestADamagedProposalIsLeftOutAndOwnedUpTo(t *testing.T) {
	db := storetest.SQLite(t)
	h := newHistory(t, db)
	damaged := h.propose("pay", policy.Change)
	h.propose("pay", policy.Change)
	h.commit()
	db.Exec(t, "UPDATE proposals SET terms = 'garbage' WHERE id = '"+string(damaged.ID)+"'")
	if report := h.readAll(); report.Total.Counts[measure.Proposals] != 1 || report.Unreadable != 1 {
		t.Errorf("it counted %v, and says %q", report.Total.Counts, report.Caveat())
	}
}

func TestFindingsNeedTheirSampleAndTheirGap(t *testing.T) {
	for name, c := range map[string]struct {
		own, peers, peersReject int
		peersTake               time.Duration
		tier                    policy.Tier
		want                    []string
	}{
		"alike":              {20, 20, 2, 3 * time.Minute, policy.Change, []string{"own"}},
		"approves more":      {20, 20, 3, time.Minute, policy.Change, []string{"ann more:true faster:false", "own"}},
		"faster":             {20, 20, 1, 4 * time.Minute, policy.Change, []string{"ann more:false faster:true", "own"}},
		"too few of her own": {19, 20, 10, time.Hour, policy.Change, nil},
		"too few of theirs":  {20, 19, 10, time.Hour, policy.Change, []string{"own"}},
		"never at commit":    {20, 20, 0, time.Minute, policy.Commit, nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, storetest.SQLite(t))
			for range c.own {
				h.decide(h.propose("own", c.tier), "ann", store.Approval, time.Minute)
			}
			for i := range c.peers {
				kind := map[bool]store.DecisionKind{true: store.Rejection, false: store.Approval}[i < c.peersReject]
				h.decide(h.propose("theirs", c.tier), []policy.Principal{"bob", "cat"}[i%2], kind, c.peersTake)
			}
			var got []string
			findings := h.readAll().Findings
			for _, s := range findings.Standouts {
				got = append(got, fmt.Sprintf("%s more:%t faster:%t", s.Who, s.ApprovesMore, s.Faster))
			}
			for _, candidate := range findings.Candidates {
				got = append(got, string(candidate.Action))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnUndoIsAReversalOnceAndOnlyIfItRan(t *testing.T) {
	for name, c := range map[string]struct {
		check       lifecycle.Event // of the undo's target
		markedFirst bool
		want        int
	}{
		"unchecked":    {nil, false, 1},
		"marked first": {nil, true, 1},
		"verified":     {lifecycle.Observed{Finding: policy.Verified}, false, 1},
		"unreadable":   {lifecycle.Observed{Finding: policy.Unreadable, Last: true}, false, 1},
		"contradicted": {lifecycle.Observed{Finding: policy.Contradictory}, false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, storetest.SQLite(t))
			original := h.run(h.propose("a.set", policy.Change))
			if c.markedFirst {
				h.apply(original, lifecycle.Marked{Decision: store.Decision{Kind: store.Marking, Reason: policy.ReasonCode{Code: "reversed"}, At: h.now}})
			}
			undo := h.draft("b.restore", policy.Change)
			undo.Undoes = original.ID
			if c.check != nil {
				undo.Plan.VerifyWithin = policy.Period(time.Minute)
			}
			undo = h.run(h.apply(undo, lifecycle.Admitted{}))
			if c.check != nil {
				h.apply(undo, c.check)
			}
			if report := h.readAll(); report.Rows[0].Counts[measure.Reversals] != c.want || report.Total.Counts[measure.Reversals] != c.want {
				t.Errorf("the original has %v, and all have %v", report.Rows[0].Counts, report.Total.Counts)
			}
		})
	}
}

func TestAnOverviewCountsEachEntryOnceAndForgetsOldDays(t *testing.T) {
	h := newHistory(t, storetest.SQLite(t))
	var recent measure.Recent
	for _, step := range []struct{ day, want int }{{0, 1}, {0, 2}, {89, 3}, {90, 2}, {400, 1}} {
		h.now = start.AddDate(0, 0, step.day)
		h.propose("pay", policy.Change)
		h.commit()
		overview, err := recent.Overview(t.Context(), h.MeasureSource(), h.now, measure.MaxDays, measure.ByTier, measure.Scope{Everything: true})
		h.must(err)
		if overview.Total.Counts[measure.Proposals] != step.want {
			t.Errorf("on day %d it has %v, want %d proposals", step.day, overview.Total.Counts, step.want)
		}
	}
}
