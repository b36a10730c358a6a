package policy

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const (
	defaultOverrideLife = 15 * time.Minute
	longestOverrideLife = time.Hour
	defaultReviewWithin = 72 * time.Hour
)

// Overrides is the section `overrides`: who may run what without its review, and who reviews that afterwards.
type Overrides struct {
	Commanders   GroupName     `yaml:"commanders"`
	Actions      []glob        `yaml:"actions"`
	Resources    []glob        `yaml:"resources"`
	When         string        `yaml:"when"`
	Incident     string        `yaml:"incident"`
	Expires      time.Duration `yaml:"expires"`
	ReviewedBy   GroupName     `yaml:"reviewed_by"`
	ReviewWithin time.Duration `yaml:"review_within"`
	OwnProposals bool          `yaml:"own_proposals"`
	Confirm      Confirmation  `yaml:"confirm"`
	At           yamlfile.Place

	policy   *Policy
	incident *regexp.Regexp
	// covered holds each entry in scope, with `when` compiled against its schema, or nil.
	covered map[ActionName]*expression
}

// The grounds for refusing an override.
const (
	OutOfScope   Ground = "out_of_scope"
	BadIncident  Ground = "bad_incident"
	BadReason    Ground = "bad_reason_code"
	NotCommander Ground = "not_commander"
)

// ErrOutOfScope refuses the override of an action or a resource that overrides do not cover.
var ErrOutOfScope = Refuse(OutOfScope,
	"Overrides do not cover this action on this resource. Ask its owners to approve it.")

// ErrDenied refuses the override of what the policy denies.
var ErrDenied = Refuse(OutOfScope,
	"The policy denies this, and no override lifts a denial. The request or the policy has to change.")

func (p *Policy) compileOverrides(o *Overrides) {
	o.At.Require("commanders", "actions", "reviewed_by")
	p.checkGroupName(o.At.Key("commanders"), o.Commanders)
	p.checkGroupName(o.At.Key("reviewed_by"), o.ReviewedBy)
	o.Expires = cmp.Or(o.Expires, defaultOverrideLife)
	o.ReviewWithin = cmp.Or(o.ReviewWithin, defaultReviewWithin)
	if o.Expires > longestOverrideLife {
		o.At.Key("expires").Faultf("may be at most 1h")
	}
	if resources := o.At.Key("resources"); resources.Exists() && len(o.Resources) == 0 {
		resources.Faultf("is empty; list resources, or remove it to cover them all")
	}
	reviewers := p.groups[o.ReviewedBy]
	hasOneMember := len(reviewers.linked()) == 0 && len(reviewers.Members) == 1
	if hasOneMember && slices.Contains(p.groups[o.Commanders].Members, reviewers.Members[0]) {
		o.At.Key("reviewed_by").Faultf("its only member is a commander, so nobody could close that person's overrides")
	}

	var err error
	if o.incident, err = compileAnchored(cmp.Or(o.Incident, `.*`)); err != nil {
		o.At.Key("incident").Faultf("%v", err)
	}
	o.policy = p
	o.covered = map[ActionName]*expression{}
	for _, name := range p.selectActions(o.At.Key("actions"), o.Actions, sortedKeys(p.actions)) {
		language := p.actions[name].language
		if language == nil || p.NeedsAnswer(name) {
			continue
		}
		o.covered[name] = nil
		if o.When != "" {
			if o.covered[name], err = language.condition(o.When); err != nil {
				o.At.Key("when").Faultf("for %s: %v", name, err)
			}
			p.checkReadsHistory(name, o.At.Key("when"), o.covered[name].reads)
			p.checkMarkTests(p.actions[name], o.At.Key("when"), o.covered[name])
		}
	}
}

// compileAnchored compiles a pattern that must match a whole text.
func compileAnchored(pattern string) (*regexp.Regexp, error) {
	// Check it alone first: inside the anchors, a malformed pattern such as `a)|(b` would compile.
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

// CoveredActions lists the entries in scope. Of one whose key is a glob, only some actions may be.
func (o Overrides) CoveredActions() []ActionName { return sortedKeys(o.covered) }

// CoversAction reports whether the action is in scope, on some resource.
func (o Overrides) CoversAction(name ActionName) bool {
	if name.IsGlob() || !anyMatches(o.Actions, string(name)) {
		return false
	}
	_, covered := o.covered[cmp.Or(o.policy.GlobOf(name), name)]
	return covered
}

// Covers reports whether the action and the resource are in scope. `when` may still rule a proposal out.
func (o Overrides) Covers(action ActionName, resource string) bool {
	return o.CoversAction(action) && (o.Resources == nil || anyMatches(o.Resources, resource))
}

// CheckCommander refuses someone who is not a commander.
func (o Overrides) CheckCommander(who Reviewer) *Refusal {
	switch {
	case o.Commanders == "":
		return Refuse(NotCommander, "The policy allows no overrides. Ask the resource's owners to approve it.")
	case !slices.Contains(who.Groups, o.Commanders):
		return Refuse(NotCommander,
			"Only members of %s can override. Ask one of them, or ask the resource's owners to approve it.",
			o.Commanders)
	}
	return nil
}

var incidentForm = lazyRegexp(`^[!-~]{1,100}$`)

// CheckIncident refuses what is not the reference of an incident.
func (o Overrides) CheckIncident(reference string) *Refusal {
	switch {
	case !incidentForm().MatchString(reference):
		return Refuse(BadIncident, "Give the incident's reference as one word of up to 100 ASCII characters.")
	case o.incident == nil || !o.incident.MatchString(reference):
		return Refuse(BadIncident,
			"%s is not an incident's reference. Open an incident, and give one that matches %s.", reference, o.Incident)
	}
	return nil
}

// CheckOverride refuses a commander who may not override this draft's review.
func (ev Evaluation) CheckOverride(commander Reviewer) *Refusal {
	refusal := ev.checkScope(commander)
	if refusal == nil && ev.Judge(Situation{History: ev.past}).Outcome == Deny {
		return ErrDenied
	}
	return refusal
}

func (ev Evaluation) checkScope(commander Reviewer) *Refusal {
	o := ev.policy.Overrides
	if refusal := o.CheckCommander(commander); refusal != nil {
		return refusal
	}
	if ev.denial != nil || !o.Covers(ev.Intent.Action, ev.Intent.Resource) {
		return ErrOutOfScope
	}
	if !ev.overrideApplies {
		return Refuse(OutOfScope,
			"Overrides only apply when %s, and that is not the case here. Ask its owners to approve it.", o.When)
	}
	isMaker := func(maker Principal) bool {
		return maker != "" && !ev.policy.Distinct(ev.policy.Resolve(maker), commander.Who)
	}
	if !o.OwnProposals && (isMaker(ev.Intent.OnBehalfOf) || slices.ContainsFunc(ev.Editors, isMaker)) {
		return Refuse(IsMaker, "You requested or edited this proposal, or your account may belong to someone who did. "+
			"Ask another commander, or its owners.")
	}
	return nil
}

// overridable reports whether some commander could override the draft's review.
func (ev Evaluation) overridable() bool {
	name := ev.policy.Overrides.Commanders
	commanders := ev.policy.groups[name]
	mayOverride := func(who Principal) bool {
		return ev.checkScope(Reviewer{Who: who, Groups: []GroupName{name}}) == nil
	}
	if slices.ContainsFunc(commanders.Members, mayOverride) {
		return true
	}
	return len(commanders.linked()) > 0 && ev.overridableByAnyone()
}

// overridableByAnyone reports whether a commander who did not request or edit the proposal could override it.
func (ev Evaluation) overridableByAnyone() bool {
	refusal := ev.checkScope(Reviewer{Groups: []GroupName{ev.policy.Overrides.Commanders}})
	return refusal == nil || refusal.Ground == IsMaker
}

// Independent reports whether someone is provably not the person who was once known by that key and those
// accounts, however `people` has been rewritten since.
func (p *Policy) Independent(who, was Principal, accounts []Account) bool {
	aliases := []Principal{p.Resolve(was)}
	for _, account := range accounts {
		aliases = append(aliases, p.Identify(account))
	}
	distinct := func(alias Principal) bool { return p.Distinct(who, alias) }
	return !slices.Contains(aliases, who) && slices.ContainsFunc(aliases, distinct)
}
