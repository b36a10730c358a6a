package policy

import (
	"cmp"
	"slices"
	"strings"
)

// covers reports whether g matches every text that the other does. Matching the other's pattern as plain text
// is enough, because only a * in g can match a * in it.
func (g glob) covers(other glob) bool { return g.matches(other.text) }

// overlaps reports whether some text matches both.
func (g glob) overlaps(other glob) bool {
	if g.pattern == nil || other.pattern == nil {
		return g.covers(other) || other.covers(g)
	}
	// Both have a *, so one text can contain both their middles. Only the ends must agree.
	start, end := g.ends()
	otherStart, otherEnd := other.ends()
	return (strings.HasPrefix(start, otherStart) || strings.HasPrefix(otherStart, start)) &&
		(strings.HasSuffix(end, otherEnd) || strings.HasSuffix(otherEnd, end))
}

// ends returns what stands before the first * and after the last.
func (g glob) ends() (start, end string) {
	fixed := strings.Split(g.text, "*")
	return fixed[0], fixed[len(fixed)-1]
}

// asGlob returns a glob that matches every text that the template can produce.
func (t template) asGlob() glob {
	var text []byte
	for _, part := range t {
		text = append(text, part.text...)
		if part.value != nil {
			text = append(text, '*')
		}
	}
	var g glob
	_ = g.UnmarshalText(text) // cannot fail: everything but the stars is quoted, and the file is valid UTF-8
	return g
}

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
