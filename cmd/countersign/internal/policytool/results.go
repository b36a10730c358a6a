package policytool

import (
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
)

// Results are what came of running cases.
type Results struct {
	Passed int      `json:"passed"`
	Failed int      `json:"failed"`
	Cases  []Result `json:"cases"`
}

// Result is what came of one case.
type Result struct {
	Name string         `json:"name"`
	File string         `json:"file"`
	Line int            `json:"line"`
	Got  VerdictSummary `json:"got"`
	Why  string         `json:"why"`
	// Failures is empty if the case passed.
	Failures []string `json:"failures"`
}

// Run judges each of the suite's cases on its own, and adds the results.
func (r *Results) Run(suite Suite, rules *policy.Policy) {
	for _, c := range suite.Cases {
		explanation, err := c.Explain(rules)
		verdict := explanation.Verdict
		if err != nil {
			verdict = policy.Verdict{Outcome: Invalid, Reasons: []policy.Reason{{Text: err.Error()}}}
		}
		failures := slices.Concat(
			c.Expect.unmet(verdict, explanation.shadowFailures),
			c.unknownAgent(rules),
			c.unusedFacts(rules),
			c.History.unusedLimits(verdict),
		)
		r.Cases = append(r.Cases, Result{
			Name: c.Name, File: c.At.FileName(), Line: c.At.Line(),
			Got: summarize(verdict), Why: verdict.Explain(), Failures: failures,
		})
		if len(failures) == 0 {
			r.Passed++
		} else {
			r.Failed++
		}
	}
}

// WriteText writes the cases that failed, and the count.
func (r *Results) WriteText(w io.Writer) error {
	var trees []*tree
	for _, result := range r.Cases {
		if len(result.Failures) == 0 {
			continue
		}
		t := treef("%s:%d: FAIL: %s", result.File, result.Line, result.Name)
		for _, failure := range result.Failures {
			t.addf("%s", failure)
		}
		t.addf("why: %s", result.Why)
		trees = append(trees, t)
	}
	total := treef("%d of %s passed.", r.Passed, english.Plural(len(r.Cases), "case", ""))
	return writeTrees(w, append(trees, total)...)
}
