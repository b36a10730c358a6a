package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// CheckWorkable finds parts of a valid policy that cannot work: entries of `owners` that never match, seats
// that nobody can fill, conditions on a value that the schema refuses, and a subject that no agent has. It reports
// only problems that exist for all arguments. The error is a [*yamlfile.Error].
func (p *Policy) CheckWorkable() error {
	// all includes prohibited actions, so that prohibiting one does not make its owner unreachable.
	all := map[ActionName][]int{}
	runnable := map[ActionName][]int{}
	for name, a := range p.actions {
		all[name] = p.possibleOwners(a)
		if a.Tier != Prohibited {
			runnable[name] = all[name]
		}
	}
	return yamlfile.Join(slices.Concat(
		p.unreachableOwners(all), p.unfillableSeats(runnable), p.misspeltValues(), p.subjectWithoutSessions(),
	))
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
			faults = append(faults, owner.At.Describef(
				"is never reached: earlier entries take every resource that it matches, "+
					"and the first match wins; move it up, or remove it"))
		default:
			faults = append(faults, owner.At.Describef(
				"is never reached: it matches no action's resource; correct it, or remove it"))
		}
	}
	return faults
}

// namesResource reports whether the entry, if it came first, could match a resource of some action.
func (p *Policy) namesResource(owner ownership) bool {
	for _, a := range p.actions {
		if slices.ContainsFunc(owner.Resource, a.resourceGlob().overlaps) {
			return true
		}
	}
	return false
}

// ReadsFact reports whether the action has a fact of that name.
func (p *Policy) ReadsFact(action ActionName, name string) bool {
	a := p.action(action)
	return a != nil && slices.Contains(sortedKeys(a.Facts), name)
}

// ShadowFailures explains each shadow rule or limit that cannot be evaluated. A verdict says only that such a
// rule would deny, and not why.
func (d *Draft) ShadowFailures(situation Situation) (failures []Reason) {
	if d.denial != nil {
		return nil
	}
	for _, match := range d.Evaluate(situation.Now, situation.History).matches {
		if match.Shadow && match.why.Cause == ExpressionFailed {
			failures = append(failures, match.why)
		}
	}
	return failures
}
