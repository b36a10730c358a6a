// Package trial shows what a policy would do before it governs anything. It puts written cases and stored
// proposals to the evaluator that the server uses, and causes no effect.
package trial

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy"
)

// Invalid is the outcome of a request that the API would refuse, and so never judge.
const Invalid policy.Outcome = "invalid"

// Ruling is what a verdict means for a proposal, without the grounds.
type Ruling struct {
	Outcome policy.Outcome     `json:"outcome"`
	Tier    policy.Tier        `json:"tier,omitzero"`
	Seats   []policy.GroupName `json:"seats,omitempty"`
}

func rulingOf(v policy.Verdict) Ruling { return Ruling{v.Outcome, v.Tier, v.Seats} }

// same ignores the tier of a denial, which has no consequence.
func (r Ruling) same(other Ruling) bool {
	return r.Outcome == other.Outcome && (r.Outcome == policy.Deny || (r.Tier == other.Tier && slices.Equal(r.Seats, other.Seats)))
}

func (r Ruling) String() string {
	switch r.Outcome {
	case policy.Review:
		return "review at " + string(r.Tier) + " by " + list(r.Seats)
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
