package policy

import (
	"cmp"
	"slices"
)

// resourceGlob returns a glob that matches every resource of the action.
func (a *action) resourceGlob() glob {
	if a.Tier != Prohibited {
		return a.resource.asGlob()
	}
	// A prohibited action's template is never compiled. If it is missing it matches anything, and if it is
	// malformed it matches no resource.
	skipCompiling := func(string) (*expression, error) { return &expression{}, nil }
	resource, _ := parseTemplate(cmp.Or(a.Resource, "{{ any }}"), skipCompiling)
	return resource.asGlob()
}

// possibleOwners returns the indexes of the entries of `owners` that may own a resource of the action.
func (p *Policy) possibleOwners(a *action) []int {
	var indexes []int
	resources := a.resourceGlob()
	for i, owner := range p.owners {
		mayMatchFirst := func(g glob) bool { return g.overlaps(resources) && !p.coveredEarlier(g, i) }
		if slices.ContainsFunc(owner.Resource, mayMatchFirst) {
			indexes = append(indexes, i)
		}
		if owner.covers(resources) {
			break
		}
	}
	return indexes
}

// coveredEarlier reports whether one of the first n entries of `owners` matches everything that the glob does.
func (p *Policy) coveredEarlier(g glob, n int) bool {
	return slices.ContainsFunc(p.owners[:n], func(earlier ownership) bool { return earlier.covers(g) })
}

func (o ownership) covers(other glob) bool {
	return slices.ContainsFunc(o.Resource, func(g glob) bool { return g.covers(other) })
}

// OwnerOf returns the group that owns the resource, or "".
func (p *Policy) OwnerOf(resource string) GroupName {
	for _, owner := range p.owners {
		if anyMatches(owner.Resource, resource) {
			return owner.Group
		}
	}
	return ""
}

// foldOwners prepares the patterns that [Policy.checkSpelling] matches.
func (p *Policy) foldOwners() {
	for i, owner := range p.owners {
		for _, pattern := range owner.Resource {
			folded := pattern.folded()
			p.owners[i].folded = append(p.owners[i].folded, folded)
			p.ownersFold = p.ownersFold || folded.text != pattern.text
		}
	}
}

// checkSpelling denies a resource that has another owner once spelling is ignored. The target may take the two
// names for one thing or for two, so nobody can tell whose it is.
func (p *Policy) checkSpelling(resource string) *Reason {
	folded := Fold(resource)
	if folded == resource && !p.ownersFold {
		return nil
	}
	for _, owner := range p.owners {
		i := slices.IndexFunc(owner.folded, func(g glob) bool { return g.matches(folded) })
		if i < 0 {
			continue
		}
		if owner.Group == p.OwnerOf(resource) {
			return nil
		}
		return new(reason(AmbiguousOwner,
			"The resource %s differs only in spelling from %s, which %s owns. Spell it that way.",
			resource, owner.Resource[i].text, owner.Group))
	}
	return nil
}

// Misspelt reports whether the resource would have another owner if spelling were ignored.
func (p *Policy) Misspelt(resource string) bool { return p.checkSpelling(resource) != nil }
