package policytool

import (
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
)

// ShadowReport says what each shadow rule or limit would have changed, had it alone been enforced.
type ShadowReport struct {
	Proposals int `json:"proposals"`
	// Changes is keyed by the name of the rule or limit.
	Changes map[string][]Change `json:"changes"`
}

// Shadows gathers what was recorded with each verdict. It judges nothing again.
func Shadows(proposals Proposals, current *policy.Policy) (ShadowReport, error) {
	report := ShadowReport{Changes: map[string][]Change{}}
	for p, err := range proposals {
		if err != nil {
			return ShadowReport{}, err
		}
		report.Proposals++
		for _, shadow := range changingShadows(p.Verdict) {
			change := changeOf(p, current, summarizeShadow(shadow), "")
			change.Was = summarizeEnforced(p.Verdict)
			report.Changes[shadow.Rule] = append(report.Changes[shadow.Rule], change)
		}
	}
	return report, nil
}

// WriteText lists the changes under each rule or limit.
func (r ShadowReport) WriteText(w io.Writer) error {
	total := english.Plural(r.Proposals, "proposal", "")
	if len(r.Changes) == 0 {
		return writeTrees(w, treef("No shadow rule or limit would have changed any of %s.", total))
	}
	var trees []*tree
	for _, name := range slices.Sorted(maps.Keys(r.Changes)) {
		t := treef("%s would have changed %d of %s", name, len(r.Changes[name]), total)
		for _, change := range r.Changes[name] {
			t.branches = append(t.branches, change.tree())
		}
		trees = append(trees, t)
	}
	return writeTrees(w, trees...)
}

func summarizeShadow(s policy.Shadow) VerdictSummary {
	return VerdictSummary{Outcome: s.Outcome, Tier: s.Tier, Seats: s.Seats, Confirm: s.Confirm}
}

// summarizeEnforced keeps only as much as a shadow records, so that the two can be compared.
func summarizeEnforced(v policy.Verdict) VerdictSummary {
	return VerdictSummary{Outcome: v.Outcome, Tier: v.Tier, Seats: v.Seats, Confirm: v.Confirm}
}

// changingShadows leaves out those that would have made no difference.
func changingShadows(v policy.Verdict) []policy.Shadow {
	changesNothing := func(s policy.Shadow) bool { return summarizeShadow(s).same(summarizeEnforced(v)) }
	return slices.DeleteFunc(slices.Clone(v.Shadows), changesNothing)
}
