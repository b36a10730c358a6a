package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Tier is how much an action can do, and so how much review it needs.
type Tier string

// The tiers, from the least to the most.
const (
	Observe     Tier = "observe"
	Prepare     Tier = "prepare"
	Communicate Tier = "communicate"
	Change      Tier = "change"
	Commit      Tier = "commit"
	Prohibited  Tier = "prohibited"
)

var tiers = []Tier{Observe, Prepare, Communicate, Change, Commit, Prohibited}

// Above reports whether t is the higher tier. Every tier is above the empty one.
func (t Tier) Above(other Tier) bool { return slices.Index(tiers, t) > slices.Index(tiers, other) }

// people is how many approvals the tier itself asks for.
func (t Tier) people() int {
	switch t {
	case Communicate, Change:
		return 1
	case Commit:
		return 2
	default:
		return 0
	}
}

// Reversibility says how far an action can be undone.
type Reversibility string

// The degrees of reversibility.
const (
	Reversible           Reversibility = "reversible"
	Compensatable        Reversibility = "compensatable"
	Irreversible         Reversibility = "irreversible"
	UnknownReversibility Reversibility = "unknown"
)

// dataClass is how sensitive an action's data is, or how far an agent is cleared.
type dataClass string

const internalData dataClass = "internal"

var dataClasses = []dataClass{"public", internalData, "confidential", "restricted"}

func (c dataClass) above(other dataClass) bool {
	return slices.Index(dataClasses, c) > slices.Index(dataClasses, other)
}

// DecodeYAML implements [yamlfile.Decoder].
func (t *Tier) DecodeYAML(at yamlfile.Place) { yamlfile.OneOf(at, t, "tier", tiers...) }

// DecodeYAML implements [yamlfile.Decoder].
func (r *Reversibility) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, r, "reversibility", Reversible, Compensatable, Irreversible, UnknownReversibility)
}

func (c *dataClass) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, c, "data class", dataClasses...)
}
