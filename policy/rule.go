package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// ownerSeat stands, in `reviewers`, for the group that owns the resource.
const ownerSeat GroupName = "owner"

// rule is an entry of `rules`.
type rule struct {
	Name      string       `yaml:"name"`
	Actions   []glob       `yaml:"actions"`
	When      string       `yaml:"when"`
	Then      Outcome      `yaml:"then"`
	Tier      Tier         `yaml:"tier"`
	Reviewers []GroupName  `yaml:"reviewers"`
	InOrder   bool         `yaml:"in_order"`
	Confirm   Confirmation `yaml:"confirm"`
	Message   string       `yaml:"message"`
	Shadow    bool         `yaml:"shadow"`
	At        yamlfile.Place

	// termsHash covers what the rule means for an action that it covers.
	termsHash Digest
}

// boundRule is a rule compiled against one action's schema.
type boundRule struct {
	*rule
	when    *expression // nil if the rule always applies
	message template
	filter  *nameFilter
}

// DecodeYAML implements [yamlfile.Decoder].
func (o *Outcome) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, o, "decision", Allow, Review, Deny)
}

func (p *Policy) compileRules(rules []*rule) {
	names := map[string]bool{}
	actions := sortedKeys(p.actions)
	for _, r := range rules {
		r.At.Require("name", "then")
		p.compileRule(r, names)
		p.bindRule(r, p.selectActions(r.At.Key("actions"), r.Actions, actions))
	}
}

// compileRule checks what a rule has in common with a limit.
func (p *Policy) compileRule(r *rule, names map[string]bool) {
	if r.Name != "" {
		checkName(r.At.Key("name"), r.Name)
		if names[r.Name] {
			r.At.Key("name").Faultf("another rule is already named %q", r.Name)
		}
		names[r.Name] = true
	}
	p.checkReview(r)
	if r.Then == Review && r.Reviewers == nil {
		r.Reviewers = []GroupName{ownerSeat}
	}
	reviewers := r.Reviewers
	if !r.InOrder {
		reviewers = sorted(reviewers)
	}
	terms := []any{r.Name, r.When, r.Then, r.Tier, reviewers, r.InOrder, r.Message}
	if r.Confirm != "" {
		terms = append(terms, "confirm", r.Confirm)
	}
	r.termsHash = DigestOf(mustCanonical(terms))
}

// bindRule compiles the rule against each action's schema, or just once if it reads no argument. It stops
// at the first action for which the rule is at fault.
func (p *Policy) bindRule(r *rule, actions []ActionName) {
	var bound boundRule
	reusable := false
	for _, name := range actions {
		a := p.actions[name]
		if a.language == nil {
			continue
		}
		if !reusable {
			var ok bool
			if bound, ok = r.bind(name, a.language); !ok {
				return
			}
			reusable = !bound.reads("args") && !bound.reads("facts") && !bound.reads("variables")
		}
		bound.filter = p.filterFor(a, r.Actions)
		a.rules = append(a.rules, bound)
	}
}

func (p *Policy) checkReview(r *rule) {
	reviewers := r.At.Key("reviewers")
	switch {
	case r.Then != Review && r.Then != "" && (reviewers.Exists() || r.Tier != ""):
		r.At.Faultf("`tier` and `reviewers` only go with `then: review`")
	case r.Then != Review && r.Then != "" && r.Confirm != "":
		r.At.Key("confirm").Faultf("only goes with `then: review`")
	case reviewers.Exists() && len(r.Reviewers) == 0:
		reviewers.Faultf("is empty; name a group for each seat, or remove it to ask the owner")
	case r.InOrder && len(r.Reviewers) < 2:
		r.At.Key("in_order").Faultf("needs two or more reviewers to put in order")
	case r.Tier == Prohibited:
		r.At.Key("tier").Faultf("a prohibited action cannot be reviewed; use `then: deny`")
	}
	for _, group := range r.Reviewers {
		if group != ownerSeat {
			p.checkGroupName(reviewers, group)
		}
	}
}

// selectActions returns the sorted actions that the globs match, or all of them if the key is absent. A glob
// that matches nothing is a fault: it is probably a typo, and would leave an action without its rule.
func (p *Policy) selectActions(at yamlfile.Place, globs []glob, actions []ActionName) []ActionName {
	if !at.Exists() {
		return actions
	}
	if len(globs) == 0 {
		at.Faultf("is empty; list actions, or remove it to cover them all")
	}
	var selected []ActionName
	for _, g := range globs {
		matched := slices.DeleteFunc(matchingNames(g, actions), ActionName.IsGlob)
		if reached := p.globsReached(g); len(reached) > 0 {
			checkActionGlob(at, g)
			matched = append(matched, reached...)
		}
		selected = append(selected, matched...)
		if len(matched) == 0 {
			at.Faultf("matches no action: %s", yamlfile.Unknown("action", ActionName(g.text), actions))
		}
	}
	slices.Sort(selected)
	return slices.Compact(selected)
}

func (r *rule) bind(action ActionName, language *language) (bound boundRule, ok bool) {
	bound.rule = r
	var whenErr, messageErr error
	if r.When != "" {
		if bound.when, whenErr = language.condition(r.When); whenErr != nil {
			r.At.Key("when").Faultf("for %s: %v", action, whenErr)
		}
	}
	if bound.message, messageErr = parseTemplate(r.Message, language.ruleExpr); messageErr != nil {
		r.At.Key("message").Faultf("for %s: %v", action, messageErr)
	}
	return bound, whenErr == nil && messageErr == nil
}

func (r boundRule) reads(variable string) bool {
	return r.message.reads(variable) || r.when.reads(variable)
}

// concerns reports whether the rule's `actions` has the name, which the rule's entry governs.
func (r boundRule) concerns(name ActionName) bool {
	if r.Then == Allow {
		return r.filter.permits(name)
	}
	return r.filter.restricts(name)
}

// apply reports whether the rule fires, and with which explanation.
func (r boundRule) apply(in *scope) (Reason, bool, error) {
	if !r.concerns(in.intent.Action) {
		return Reason{}, false, nil
	}
	if r.when != nil {
		if holds, err := r.when.holds(in); err != nil || !holds {
			return Reason{}, false, err
		}
	}
	text, err := r.message.render(in.shown())
	switch {
	case text != "":
	case r.When == "":
		text = "Rule " + r.Name + " applies."
	default:
		text = "Rule " + r.Name + " applies: " + r.When
	}
	return Reason{Cause: RuleFired, Rule: r.Name, Text: text}, true, err
}
