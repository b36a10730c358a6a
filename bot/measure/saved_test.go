package measure_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func (h *history) decideTogether(kind store.DecisionKind, proposals []store.Proposal) {
	for _, p := range proposals {
		h.apply(p, lifecycle.Decided{Completes: true, Decision: store.Decision{
			Kind: kind, Reviewer: policy.Reviewer{Who: "ann"}, Role: "support", At: h.now,
			SharedCard: "7k2m9x4qtd", Together: len(proposals),
		}})
	}
}

func TestADecisionOnASharedCardCountsOnce(t *testing.T) {
	h := newHistory(t, storetest.SQLite(t))
	var items []store.Proposal
	for range 600 { // the last decision spans two pages of the trail
		items = append(items, h.propose("pay", policy.Change))
	}
	h.commit()
	h.now = h.now.Add(time.Minute)
	h.decideTogether(store.Approval, items[:2])
	h.decideTogether(store.Approval, items[2:]) // on the same card, at the same moment

	report := h.readAll()
	total := report.Total
	if total.Counts[measure.Decisions] != 2 || total.Counts[measure.SavedByBatches] != 598 || total.Decided() != 600 {
		t.Errorf("it counted %v", total.Counts)
	}
	if ann := report.Reviewers[0]; ann.Approved != 2 || ann.Times.Count != 2 || total.FirstReview.Count != 2 {
		t.Errorf("Ann's workload is %+v, with %d first reviews", ann, total.FirstReview.Count)
	}
	if found := report.Findings.Candidates; len(found) > 0 {
		t.Errorf("two decisions were enough to find %v", found)
	}
}

func TestGrantsAndAllowRulesSaveOnlyAReviewThatTheTierNeeds(t *testing.T) {
	h := newHistory(t, storetest.SQLite(t))
	allow := func(tier policy.Tier, cause policy.Cause) {
		p := h.draft("pay", tier)
		p.Verdict = policy.Verdict{Outcome: policy.Allow, Tier: tier, Reasons: []policy.Reason{{Cause: cause, Rule: "small"}}}
		h.apply(p, lifecycle.Admitted{})
	}
	allow(policy.Change, policy.RuleFired)
	allow(policy.Communicate, policy.RuleFired)
	allow(policy.Prepare, policy.RuleFired)
	allow(policy.Change, "grant")
	h.decide(h.propose("pay", policy.Change), "ann", store.Approval, time.Minute)

	var text strings.Builder
	h.must(h.readAll().WriteText(&text))
	const table = "Decisions saved Action By batches By grants By allow rules pay 0 1 2"
	if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), table) {
		t.Errorf("the report is:\n%s", &text)
	}
	digest, err := measure.Digest(t.Context(), h.MeasureSource(), measure.Period{From: start, To: start.Add(time.Hour)}, h.now)
	h.must(err)
	if !strings.Contains(digest.Text, "Reviewers made 1 decision. Batches saved them 0, grants 1, and allow rules 2.") {
		t.Errorf("the digest is:\n%s", digest.Text)
	}
}
