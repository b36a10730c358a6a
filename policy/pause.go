package policy

import (
	"path"
	"slices"
)

// Scope is what a pause applies to: the name of an agent or an action, a glob of actions, or everything if it is empty.
type Scope string

// Everything is the scope of a pause that names nothing.
const Everything Scope = ""

// Covers reports whether the scope includes the agent's proposals of the action, which have that plan.
func (s Scope) Covers(agent AgentName, action ActionName, plan Plan) bool {
	if s == Everything || s == Scope(agent) || s == Scope(action) {
		return true
	}
	if plan.Glob == "" && !ActionName(s).IsGlob() {
		return false
	}
	matched, _ := path.Match(Fold(string(s)), Fold(string(action))) // a scope has no special character but *
	return matched
}

// IsUnderGlob reports whether the scope names some of the actions of an entry whose key is a glob.
func (p *Policy) IsUnderGlob(s Scope) bool {
	isValid := glob{text: string(s)}.canMatchName()
	return isValid && len(p.globsReached(newGlob(string(s)))) > 0
}

func (s Scope) String() string {
	if s == Everything {
		return "everything"
	}
	return string(s)
}

// AgentNames lists the agents.
func (p *Policy) AgentNames() []AgentName { return sortedKeys(p.agents) }

// Scopes lists the agents and the actions.
func (p *Policy) Scopes() []Scope {
	var scopes []Scope
	for _, agent := range p.AgentNames() {
		scopes = append(scopes, Scope(agent))
	}
	for _, action := range sortedKeys(p.actions) {
		scopes = append(scopes, Scope(action))
	}
	return scopes
}

// Pausers returns the groups that may pause.
func (p *Policy) Pausers() []GroupName {
	groups := slices.Compact([]GroupName{p.Overrides.Commanders, p.Oversight})
	return slices.DeleteFunc(groups, func(group GroupName) bool { return group == "" })
}

// Resumers returns the groups that may end a pause. If nobody may pause, that is every group: a restore
// pauses under any policy, and a pause can outlast the policy that allowed it.
func (p *Policy) Resumers() []GroupName {
	if pausers := p.Pausers(); len(pausers) > 0 {
		return pausers
	}
	return p.GroupNames()
}
