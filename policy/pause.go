package policy

import "slices"

// Scope is what a pause applies to: the name of an agent or an action, or everything if it is empty.
type Scope string

// Everything is the scope of a pause that names nothing.
const Everything Scope = ""

// Covers reports whether the scope includes the agent's proposals of the action.
func (s Scope) Covers(agent AgentName, action ActionName) bool {
	return s == Everything || s == Scope(agent) || s == Scope(action)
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
