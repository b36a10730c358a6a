package starter

// agent is an entry of `agents`, and the key of the person for whom a coding agent acts.
type agent struct{ Name, Person string }

// Agents lists the agents. In a team each developer has a coding agent of their own, so that its token says who
// reviews its routine work.
func (p plan) Agents() []agent {
	if p.Solo() || p.CodingAgent == "" {
		return []agent{{p.Agent(), p.Key(0)}}
	}
	agents := make([]agent, len(p.Users))
	for i := range agents {
		person := p.Key(i)
		agents[i] = agent{p.Agent() + "-" + person, person}
	}
	return agents
}
