// Package policytool shows what a policy would do before it is published. It runs written cases and stored
// proposals through the evaluator that the server uses, and changes nothing.
package policytool

import (
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy"
)

// Invalid is the outcome of a request that the API would refuse, and so never judge.
const Invalid policy.Outcome = "invalid"

// VerdictSummary is a verdict without its reasons.
type VerdictSummary struct {
	Outcome    policy.Outcome      `json:"outcome"`
	Tier       policy.Tier         `json:"tier,omitzero"`
	Seats      []policy.GroupName  `json:"seats,omitempty"`
	SelfReview bool                `json:"self_review,omitzero"`
	Order      policy.Order        `json:"order,omitempty"`
	Confirm    policy.Confirmation `json:"confirm,omitzero"`
}

func summarize(v policy.Verdict) VerdictSummary {
	return VerdictSummary{v.Outcome, v.Tier, v.Seats, v.SelfReview, v.Order, v.Confirm}
}

// same ignores the tier of a denial, which has no consequence.
func (r VerdictSummary) same(other VerdictSummary) bool {
	if r.Outcome == policy.Deny {
		return other.Outcome == policy.Deny
	}
	return r.Outcome == other.Outcome && r.Tier == other.Tier && slices.Equal(r.Seats, other.Seats) &&
		r.SelfReview == other.SelfReview && r.Confirm == other.Confirm && maps.EqualFunc(r.Order, other.Order, slices.Equal)
}

func (r VerdictSummary) String() string {
	switch r.Outcome {
	case policy.Review:
		terms := []string{"review at " + string(r.Tier) + " by " + list(r.Seats)}
		for _, group := range slices.Sorted(maps.Keys(r.Order)) {
			terms = append(terms, string(group)+" after "+list(r.Order[group]))
		}
		if r.SelfReview {
			terms = append(terms, "with self-review")
		}
		if r.Confirm != "" {
			terms = append(terms, "confirmed by "+string(r.Confirm))
		}
		return strings.Join(terms, ", ")
	case policy.Allow:
		return "allow at " + string(r.Tier)
	default:
		return string(r.Outcome)
	}
}

func list[S ~string](items []S) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return "[" + strings.Join(words, ", ") + "]"
}
