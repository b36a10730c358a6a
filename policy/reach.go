package policy

import (
	"slices"
	"strings"
)

// covers reports whether g matches all that the other does. Only a * of g can match a * of the other.
func (g glob) covers(other glob) bool { return g.matches(other.text) }

// overlaps reports whether some text matches both.
func (g glob) overlaps(other glob) bool {
	if g.pattern == nil || other.pattern == nil {
		return g.covers(other) || other.covers(g)
	}
	// With a * in each, whatever stands between the ends can be strung together.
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

// outline returns a glob that matches at least all that the template can give.
func (t template) outline() glob {
	var text []byte
	for _, part := range t {
		if text = append(text, part.text...); part.value != nil {
			text = append(text, '*')
		}
	}
	var g glob
	_ = g.UnmarshalText(text) // all but the stars is quoted, and the file is valid UTF-8
	return g
}

// possibleOwners returns the indexes of the entries of `owners` that may be the first to match a resource of the action.
func (p *Policy) possibleOwners(a *action) []int {
	var indexes []int
	resources := a.resource.outline()
	for i, owner := range p.owners {
		if slices.ContainsFunc(owner.Resource, func(g glob) bool { return g.overlaps(resources) && !p.hidden(g, i) }) {
			indexes = append(indexes, i)
		}
		if owner.covers(resources) {
			break
		}
	}
	return indexes
}

// hidden reports whether one of the first n entries of `owners` takes all that the glob matches.
func (p *Policy) hidden(g glob, n int) bool {
	return slices.ContainsFunc(p.owners[:n], func(earlier ownership) bool { return earlier.covers(g) })
}

func (o ownership) covers(other glob) bool {
	return slices.ContainsFunc(o.Resource, func(g glob) bool { return g.covers(other) })
}
