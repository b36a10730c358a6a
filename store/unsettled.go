package store

import "slices"

// NeedsSettling reports whether the proposal is over, and a person has yet to deal with its outcome: by settling
// one that is unknown, or by marking one that the target contradicts.
func (p Proposal) NeedsSettling() bool {
	switch {
	case !p.Done():
		return false
	case p.State == Contradictory:
		return !slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Kind == Marking })
	default:
		return p.State == Indeterminate && !p.OnlyRecordsUnknown()
	}
}
