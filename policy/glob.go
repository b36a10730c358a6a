package policy

import (
	"regexp"
	"slices"
	"strings"
)

// glob is a pattern in which * matches any characters, and everything else matches itself.
type glob struct {
	text    string
	pattern *regexp.Regexp // nil without a *
}

func (g *glob) UnmarshalText(text []byte) (err error) {
	g.text = string(text)
	if strings.Contains(g.text, "*") {
		g.pattern, err = regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(g.text), `\*`, `.*`) + `$`)
	}
	return err
}

// newGlob is for text that has been read as YAML or checked as a name, and so is valid UTF-8.
func newGlob(text string) (g glob) {
	_ = g.UnmarshalText([]byte(text)) // cannot fail: everything but the stars is quoted
	return g
}

// folded returns the glob for texts that have been through [Fold].
func (g glob) folded() glob { return newGlob(Fold(g.text)) }

func (g glob) matches(text string) bool {
	if g.pattern == nil {
		return text == g.text
	}
	return g.pattern.MatchString(text)
}

func anyMatches(globs []glob, text string) bool {
	return slices.ContainsFunc(globs, func(g glob) bool { return g.matches(text) })
}

// matchingNames returns those of the sorted names that match, trying only the ones that start as the glob does.
func matchingNames[S ~string](g glob, names []S) []S {
	prefix, _, _ := strings.Cut(g.text, "*")
	first, _ := slices.BinarySearch(names, S(prefix))
	var matched []S
	for _, name := range names[first:] {
		if !strings.HasPrefix(string(name), prefix) {
			break
		}
		if g.matches(string(name)) {
			matched = append(matched, name)
		}
	}
	return matched
}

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
	return newGlob(string(text))
}
