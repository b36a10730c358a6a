package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const (
	maxGrantLife = 24 * time.Hour
	maxGrantUses = 1000
)

// GrantName names an entry of `grants`.
type GrantName string

// grant is an entry of `grants`: the bounds of a permission that a reviewer can switch on.
type grant struct {
	Name    GrantName     `yaml:"name"`
	Label   string        `yaml:"label"`
	Actions []glob        `yaml:"actions"`
	When    string        `yaml:"when"`
	Per     []string      `yaml:"per"`
	For     time.Duration `yaml:"for"`
	Max     int           `yaml:"max"`
	At      yamlfile.Place

	// termsHash covers the entry itself. terms are set once the actions are hashed.
	termsHash Digest
	terms     GrantTerms
}

// boundGrant is a grant compiled against one action's schema.
type boundGrant struct {
	*grant
	when   *expression // nil if it always holds
	label  template
	per    []*value
	filter *nameFilter
}

// GrantTerms are the bounds of a grant.
type GrantTerms struct {
	Name    GrantName
	Actions []ActionName
	When    string
	Per     []string
	// Free names the arguments that Per does not fix. OthersFree is set if a schema also takes unnamed ones.
	Free       []string
	OthersFree bool
	For        Period
	Max        int
	// Version changes with the entry, and with each action that it covers.
	Version Digest
}

// Grant returns the terms of an entry of `grants`, which are zero if there is none. Their lists are shared.
func (p *Policy) Grant(name GrantName) GrantTerms {
	if g := p.grants[name]; g != nil {
		return g.terms
	}
	return GrantTerms{}
}

// GrantNames lists the entries of `grants`.
func (p *Policy) GrantNames() []GrantName { return sortedKeys(p.grants) }

func (p *Policy) compileGrants(grants []*grant) {
	p.grants = map[GrantName]*grant{}
	actions := sortedKeys(p.actions)
	for _, g := range grants {
		g.At.Require("name", "label", "actions", "for", "max")
		g.checkBounds()
		if g.Name != "" {
			checkName(g.At.Key("name"), g.Name)
			if p.grants[g.Name] != nil {
				g.At.Key("name").Faultf("another grant is already named %q", g.Name)
			}
			p.grants[g.Name] = g
		}
		g.termsHash = DigestOf(mustCanonical([]any{g.Name, g.Label, g.When, sorted(g.Per), int64(g.For), g.Max}))
		if at := g.At.Key("actions"); at.Exists() {
			p.bindGrant(g, p.selectActions(at, g.Actions, actions))
		}
	}
}

func (g *grant) checkBounds() {
	if g.For > maxGrantLife {
		g.At.Key("for").Faultf("must be at most %s; for a standing permission, write an `allow` rule",
			Period(maxGrantLife))
	}
	if g.At.Key("max").Exists() && (g.Max < 2 || g.Max > maxGrantUses) {
		g.At.Key("max").Faultf("must be from 2 to %d, since the proposal that opens the grant is its first use",
			maxGrantUses)
	}
}

// bindGrant stops at the first action for which the grant is at fault.
func (p *Policy) bindGrant(g *grant, actions []ActionName) {
	at := g.At.Key("actions")
	needsReview := func(name ActionName) bool { return p.actions[name].Tier.people() > 0 }
	if len(actions) > 0 && !slices.ContainsFunc(actions, needsReview) {
		at.Faultf("has no action in the tier communicate or change, and a grant lifts only the review of those tiers")
	}
	for _, name := range actions {
		a := p.actions[name]
		switch {
		case !needsReview(name) || a.language == nil:
		case a.Tier == Commit:
			at.Faultf("%s is in the commit tier, which no grant can cover", name)
			return
		case a.Answer != nil:
			at.Faultf("%s asks a person for an answer, which no grant can give", name)
			return
		case !p.bindGrantTo(g, name, a):
			return
		}
	}
}

func (p *Policy) bindGrantTo(g *grant, name ActionName, a *action) (ok bool) {
	fault := func(key string, err error) bool {
		g.At.Key(key).Faultf("for %s: %v", name, err)
		return false
	}
	bound := boundGrant{grant: g, filter: p.filterFor(a, g.Actions)}
	var err error
	if g.When != "" {
		if bound.when, err = a.language.condition(g.When); err != nil {
			return fault("when", err)
		}
	}
	if bound.label, err = parseTemplate(g.Label, a.language.displayExpr); err != nil {
		return fault("label", err)
	}
	for _, source := range sorted(g.Per) {
		leaf, err := a.language.exactExpr(source)
		if err != nil {
			return fault("per", err)
		}
		bound.per = append(bound.per, &value{leaf: leaf, reference: referenceOf(leaf.tree.NativeRep().Expr())})
	}
	p.checkReadsHistory(name, g.At, bound.when.reads)
	p.checkMarkTests(a, g.At.Key("when"), bound.when)
	if len(p.marks) > 0 { // every mark is part of a grant's scope
		a.readsMarks = true
		a.marksRead = append(a.marksRead, p.marks...)
	}
	a.grants = append(a.grants, bound)
	return true
}

func (g boundGrant) expressions() []*expression {
	expressions := g.label.expressions()
	if g.when != nil {
		expressions = append(expressions, g.when)
	}
	for _, per := range g.per {
		expressions = append(expressions, per.leaf)
	}
	return expressions
}

// grantTerms are what the action's grants add to its hash. Their order counts, since a card offers the first.
func (a *action) grantTerms() map[string][]Digest {
	var hashes []Digest
	for _, g := range a.grants {
		hashes = append(hashes, g.termsHash)
	}
	return map[string][]Digest{"grants": hashes}
}

// describeGrants sets each grant's terms, once the actions are hashed.
func (p *Policy) describeGrants() {
	for _, name := range sortedKeys(p.actions) {
		a := p.actions[name]
		for _, g := range a.grants {
			g.describe(name, a)
		}
	}
}

// describe adds one action to the grant's terms.
func (g boundGrant) describe(name ActionName, a *action) {
	t := &g.terms
	t.Name = g.Name
	t.When = g.When
	t.Per = g.Per
	t.For = Period(g.For)
	t.Max = g.Max
	t.Actions = g.filter.appendNames(t.Actions, a)
	t.Version = DigestOf(mustCanonical([]any{cmp.Or(t.Version, g.termsHash), name, a.termsHash}))
	if g.fixes(Path{"args"}) {
		return
	}
	t.OthersFree = t.OthersFree || a.schema.shape.open
	for _, argument := range slices.Concat(a.schema.order, sortedKeys(a.schema.shape.fields)) {
		if !g.fixes(Path{"args", argument}) && !slices.Contains(t.Free, argument) {
			t.Free = append(t.Free, argument)
		}
	}
}

func (g boundGrant) fixes(path Path) bool {
	return slices.ContainsFunc(g.per, func(per *value) bool { return slices.Equal(per.reference, path) })
}
