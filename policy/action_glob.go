package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// IsGlob reports whether the name has a *, and so stands for many actions.
func (name ActionName) IsGlob() bool { return strings.Contains(string(name), "*") }

// actionGlob is an entry of `actions` whose key is a glob.
type actionGlob struct {
	*action
	folded glob
}

// action returns the entry that governs proposals of that name, or nil. Every name that comes from outside the
// policy is looked up here.
func (p *Policy) action(name ActionName) *action {
	if a := p.actions[name]; a != nil && !a.isGlob() {
		return a
	}
	if a := p.actionInAnySpelling(name); a != nil && a.key.matches(string(name)) {
		return a
	}
	return nil
}

// actionInAnySpelling finds the narrowest entry for the name with its spelling ignored, so that respelling a name
// cannot move it from a strict entry to a wider one.
func (p *Policy) actionInAnySpelling(name ActionName) *action {
	if len(p.actionGlobs) == 0 || !validName().MatchString(string(name)) {
		return nil
	}
	folded := Fold(string(name))
	if a := p.foldedActions[folded]; a != nil {
		return a
	}
	for _, entry := range p.actionGlobs {
		if entry.folded.matches(folded) {
			return entry.action
		}
	}
	return nil
}

// unknownAction explains why no entry governs the name.
func (p *Policy) unknownAction(name ActionName) Reason {
	if a := p.actionInAnySpelling(name); a != nil {
		return reason(UnknownAction, "The policy has no action named %s, which differs only in spelling from %s.",
			name, a.key.text)
	}
	return reason(UnknownAction, "The policy has no action named %s.", name)
}

// GlobOf returns the key of the entry that governs the action, if that is a glob, or else "".
func (p *Policy) GlobOf(name ActionName) ActionName { return p.action(name).glob() }

func (a *action) name() ActionName { return ActionName(a.key.text) }

func (a *action) isGlob() bool { return a.key.pattern != nil }

func (a *action) glob() ActionName {
	if a == nil || !a.isGlob() {
		return ""
	}
	return a.name()
}

// indexActions gives each entry its key, and orders the globs so that each comes before those that contain it.
func (p *Policy) indexActions() {
	names := sortedKeys(p.actions)
	for _, name := range names {
		a := p.actions[name]
		a.key = newGlob(string(name))
		if a.isGlob() {
			p.actionGlobs = append(p.actionGlobs, actionGlob{a, a.key.folded()})
		}
	}
	if len(p.actionGlobs) == 0 {
		return
	}

	p.foldedActions = map[string]*action{}
	for _, name := range names {
		if !name.IsGlob() {
			p.foldedActions[Fold(string(name))] = p.actions[name]
		}
	}
	depth := map[*action]int{}
	for i, entry := range p.actionGlobs {
		for _, other := range p.actionGlobs[:i] {
			isInside, isAround := other.folded.covers(entry.folded), entry.folded.covers(other.folded)
			switch {
			case isInside && !isAround:
				depth[entry.action]++
			case isAround && !isInside:
				depth[other.action]++
			case entry.folded.overlaps(other.folded):
				entry.At.Faultf("a name could match both this and %q, and neither is narrower; "+
					"make one a part of the other, or single out its tools with a rule", other.key.text)
			}
		}
	}
	slices.SortStableFunc(p.actionGlobs, func(x, y actionGlob) int {
		return cmp.Compare(depth[y.action], depth[x.action])
	})
}

// checkKey refuses a key that no proposal could use.
func (a *action) checkKey() {
	if !a.isGlob() {
		checkName(a.At, a.name())
		return
	}
	checkActionGlob(a.At, a.key)
	if a.Tier != Prohibited && a.Execute.At.Exists() && !a.Execute.caller {
		a.At.Key("execute").Faultf("must be `caller`, since the key is a glob; " +
			"Countersign itself runs only actions that the policy names")
	}
}

func checkActionGlob(at yamlfile.Place, g glob) {
	switch {
	case !g.canMatchName():
		at.Faultf("%q can match no valid name: use letters, digits, dots, dashes, underscores and *", g.text)
	case strings.Contains(g.text, "_.*"): // as coding agents write it in their own settings
		at.Faultf("%q looks like a regular expression; write * instead of .*", g.text)
	}
}

func (g glob) canMatchName() bool {
	return validName().MatchString(strings.ReplaceAll(g.text, "*", "x"))
}

// reaches reports whether the pattern matches some name that the entry, whose key is a glob, governs.
func (p *Policy) reaches(pattern glob, a *action) bool {
	if pattern.pattern == nil {
		return p.action(ActionName(pattern.text)) == a
	}
	takesItAll := func(other actionGlob) bool {
		return other.action != a && a.key.covers(other.key) && other.key.covers(pattern)
	}
	return pattern.overlaps(a.key) && !slices.ContainsFunc(p.actionGlobs, takesItAll)
}

// globsReached returns the keys of those entries that are globs, and that the pattern reaches.
func (p *Policy) globsReached(pattern glob) (keys []ActionName) {
	for _, entry := range p.actionGlobs {
		if p.reaches(pattern, entry.action) {
			keys = append(keys, entry.name())
		}
	}
	return keys
}

// nameFilter picks, among the names under a glob, those that a rule, limit or grant lists. A nil one
// picks them all.
type nameFilter struct{ exact, folded []glob }

// filterFor returns the filter for a list of patterns that has selected the entry.
func (p *Policy) filterFor(a *action, patterns []glob) *nameFilter {
	if !a.isGlob() || patterns == nil {
		return nil
	}
	filter := &nameFilter{}
	for _, pattern := range patterns {
		if pattern.covers(a.key) {
			return nil
		}
		if p.reaches(pattern, a) {
			filter.exact = append(filter.exact, pattern)
			filter.folded = append(filter.folded, pattern.folded())
		}
	}
	return filter
}

func (f *nameFilter) picksAll() bool { return f == nil }

// permits is for whatever lets an agent do more. It takes only the exact spelling.
func (f *nameFilter) permits(name ActionName) bool {
	return f.picksAll() || anyMatches(f.exact, string(name))
}

// restricts is for whatever holds an agent back. It takes any spelling.
func (f *nameFilter) restricts(name ActionName) bool {
	return f.permits(name) || anyMatches(f.folded, Fold(string(name)))
}

// covers reports whether it picks every name that matches the pattern.
func (f *nameFilter) covers(pattern glob) bool {
	return f.picksAll() || slices.ContainsFunc(f.exact, func(g glob) bool { return g.covers(pattern) })
}

// patterns returns what it picks of the entry.
func (f *nameFilter) patterns(a *action) []glob {
	if f.picksAll() {
		return []glob{a.key}
	}
	return f.exact
}

// appendNames adds its patterns to a list for people to read, each once.
func (f *nameFilter) appendNames(names []ActionName, a *action) []ActionName {
	for _, pattern := range f.patterns(a) {
		if name := ActionName(pattern.text); f.picksAll() || !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// globTerms are what an entry whose key is a glob adds to its hash: the key, and which names each rule, limit and
// grant picks.
func (a *action) globTerms() map[string][]ActionName {
	terms := map[string][]ActionName{"glob": {a.name()}}
	add := func(hash Digest, filter *nameFilter) { terms[string(hash)] = sorted(filter.appendNames(nil, a)) }
	for _, r := range a.rules {
		if !r.Shadow {
			add(r.termsHash, r.filter)
		}
	}
	for _, l := range a.limits {
		if !l.Shadow {
			add(l.over.termsHash, l.over.filter)
		}
	}
	for _, g := range a.grants {
		add(g.termsHash, g.filter)
	}
	return terms
}

// offeredNames returns the names and globs under which the agent may propose the entry.
func (p *Policy) offeredNames(agentName AgentName, a *action) (names []ActionName) {
	if !a.isGlob() {
		if p.outrightDenial(agentName, a.name()) == nil {
			names = append(names, a.name())
		}
		return names
	}
	agent := p.agents[agentName]
	if a.Tier == Prohibited || a.Data.above(agent.Clearance) {
		return nil
	}
	for _, pattern := range agent.Actions {
		if !p.reaches(pattern, a) {
			continue
		}
		if !a.key.covers(pattern) {
			return []ActionName{a.name()}
		}
		names = append(names, ActionName(pattern.text))
	}
	return slices.Compact(sorted(names))
}
