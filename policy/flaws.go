package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// CheckWorkable finds what loads and yet cannot work: owners that nothing reaches, and seats that nobody can
// fill. It reports only what holds whatever the arguments are. None of it opens the gate, since such a
// proposal is denied when it is judged. The error is a [*yamlfile.Error].
func (p *Policy) CheckWorkable() error {
	owners := map[ActionName][]int{}
	for name, a := range p.actions {
		if a.Tier != Prohibited {
			owners[name] = p.possibleOwners(a)
		}
	}
	return yamlfile.Join(slices.Concat(p.unreachableOwners(owners), p.unfillableSeats(owners)))
}

func (p *Policy) unreachableOwners(possible map[ActionName][]int) []yamlfile.Fault {
	reached := make([]bool, len(p.owners))
	for _, indexes := range possible {
		for _, i := range indexes {
			reached[i] = true
		}
	}
	var faults []yamlfile.Fault
	for i, owner := range p.owners {
		switch {
		case reached[i]:
		case p.namesResource(owner):
			faults = append(faults, owner.At.Describef("is never reached: earlier entries take every resource that it matches, and the first match wins; move it up, or remove it"))
		default:
			faults = append(faults, owner.At.Describef("is never reached: it matches no action's resource; correct it, or remove it"))
		}
	}
	return faults
}

// namesResource reports whether the entry, if it came first, could match a resource of some action.
func (p *Policy) namesResource(owner ownership) bool {
	for _, a := range p.actions {
		if a.Tier != Prohibited && slices.ContainsFunc(owner.Resource, a.resource.outline().overlaps) {
			return true
		}
	}
	return false
}
