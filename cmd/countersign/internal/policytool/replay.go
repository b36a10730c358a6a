package policytool

import (
	"context"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// ReplayReport says how a candidate policy would have judged the stored proposals.
type ReplayReport struct {
	Replayed int           `json:"replayed"`
	Changes  []Change      `json:"changes"`
	Skipped  []Skipped     `json:"skipped"`
	Grants   []GrantSaving `json:"grants,omitempty"`
	// Batches lists the actions whose `batch` would have changed the number of decisions.
	Batches []BatchSaving `json:"batches,omitempty"`
}

// Skipped is a proposal of which the records hold too little to judge it again.
type Skipped struct {
	ID  policy.ID `json:"id"`
	Why string    `json:"why"`
}

// Replay judges each proposal at its own time and with its own facts. The candidate's limits start empty,
// and fill with what the candidate would have admitted.
func Replay(proposals Proposals, candidate *policy.Policy) (ReplayReport, error) {
	var report ReplayReport
	past := newReplayHistory(candidate)
	grants := newReplayGrants(candidate)
	batches := newReplayBatches(candidate)
	// reviewed holds what the candidate would have sent to review. What it cannot judge stays as it was.
	reviewed := map[policy.ID]bool{}
	skip := func(p store.Proposal, why string) {
		report.Skipped = append(report.Skipped, Skipped{p.ID, why})
		past.marks.leave(p, p.Verdict.Outcome)
	}
	for p, err := range proposals {
		if err != nil {
			return ReplayReport{}, err
		}
		reviewed[p.ID] = p.Verdict.Outcome == policy.Review
		intent, err := p.Thaw()
		if err != nil {
			skip(p, err.Error())
			continue
		}
		if p.Verdict.Cites(policy.NotKept) {
			skip(p, "it was denied, and too large to keep")
			continue
		}
		draft, err := candidate.Redraft(context.Background(), p.ID, intent, p.Claims.Session)
		if err != nil {
			return ReplayReport{}, err
		}
		history := past.arrive(p, draft)
		verdict := rejudge(p, draft, history, reviewed[p.Supersedes])
		if verdict.Cites(policy.FactUnreadable) {
			const why = "the candidate needs facts that were not stored with it"
			skip(p, why)
			continue
		}
		report.Replayed++
		if deniedByCircumstance(p.Verdict) {
			continue
		}
		reviewed[p.ID] = verdict.Outcome == policy.Review
		past.admit(p, draft, verdict)
		if verdict.Outcome == policy.Review && len(draft.Wording.Grants) > 0 {
			grants.observe(p, draft.Evaluate(p.CreatedAt, history).GrantScopes(), verdict.GrantOffer)
		}
		batches.add(p, draft, verdict)
		if would := summarize(verdict); !would.same(summarize(p.Verdict)) {
			report.Changes = append(report.Changes, changeOf(p, candidate, would, verdict.Explain()))
		}
	}
	report.Grants = grants.report()
	report.Batches = batches.differences()
	return report, nil
}

// deniedByCircumstance reports a denial that follows from what people or the target did, whatever the rules.
func deniedByCircumstance(v policy.Verdict) bool {
	causes := []policy.Cause{policy.Paused, policy.CoolingDown, policy.FactsKeepChanging, policy.TooLarge}
	return v.Outcome == policy.Deny && slices.ContainsFunc(causes, v.Cites)
}

// rejudge keeps the circumstances that the stored verdict cites, which no policy would have changed.
func rejudge(p store.Proposal, draft *policy.Draft, history policy.History, followsReview bool) policy.Verdict {
	draft.Editors = p.Editors()
	situation := policy.Situation{
		Now: p.CreatedAt, History: history, FollowsReview: followsReview, Escalations: p.Steps(),
		Grant: p.Verdict.Grant,
	}
	if p.Verdict.Cites(policy.UnknownOutcome) {
		situation.Unsettled = earlierProposal
	}
	if p.Verdict.Cites(policy.RanBefore) {
		situation.RanBefore = earlierProposal
	}
	if p.Verdict.Cites(policy.SameAsEdit) {
		situation.SameAsEdit = earlierProposal
	}
	if p.Verdict.Cites(policy.CoolingDown) {
		situation.History.Rejections = []policy.Rejection{{ID: earlierProposal}}
	}
	return draft.Judge(situation)
}

// WriteText lists the changes and what was skipped, and then counts them.
func (r ReplayReport) WriteText(w io.Writer) error {
	var trees []*tree
	for _, change := range r.Changes {
		trees = append(trees, change.tree())
	}
	for _, skipped := range r.Skipped {
		trees = append(trees, treef("%s skipped: %s", skipped.ID, skipped.Why))
	}
	for _, saving := range r.Grants {
		trees = append(trees, saving.tree())
	}
	trees = append(trees, batchTrees(r.Batches)...)
	replayed := english.Plural(r.Replayed, "proposal", "")
	total := treef("%d of %s would change; %d skipped.", len(r.Changes), replayed, len(r.Skipped))
	return writeTrees(w, append(trees, total)...)
}
