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
