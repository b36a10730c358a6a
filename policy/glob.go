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
