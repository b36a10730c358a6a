package policy

import (
	"slices"
	"strings"
)

// Requester reads an agent's on_behalf_of: a key, an e-mail address or an account. The error is an [*InvalidError].
func (p *Policy) Requester(agent AgentName, claim string) (Principal, error) {
	if claim == "" {
		return p.soleRequester(agent)
	}
	who := p.FindPerson(claim)
	if !p.known(who) {
		return "", ErrNamesNobody
	}
	return who, nil
}

// ErrNamesNobody is the [*InvalidError] for an on_behalf_of that is nobody's key, address or account.
var ErrNamesNobody = Invalid("on_behalf_of",
	"names nobody: give a key or e-mail address from the policy's people, slack:ID or discord:ID")

func (p *Policy) known(who Principal) bool { return p.Listed(who) || len(p.Accounts(who)) > 0 }

func (p *Policy) soleRequester(agent AgentName) (Principal, error) {
	actsFor := p.agents[agent].ActsFor
	if len(actsFor) == 0 {
		return "", nil
	}
	people, open := p.actsFor(agent)
	if len(people) != 1 || open {
		return "", Invalid("on_behalf_of", "is required: this agent acts for "+strings.Join(actsFor, ", "))
	}
	return people[0], nil
}

// actsFor returns the listed people for whom the agent acts, and whether a platform's group may add more.
func (p *Policy) actsFor(agent AgentName) (people []Principal, open bool) {
	for _, entry := range p.agents[agent].ActsFor {
		if group, isGroup := p.groups[GroupName(entry)]; isGroup {
			people = append(people, group.Members...)
			open = open || len(group.linked()) > 0
		} else {
			people = append(people, Principal(entry))
		}
	}
	slices.Sort(people)
	return slices.Compact(people), open
}

// ActsOnlyFor reports whether the agent's acts_for leaves it no choice but that person.
func (p *Policy) ActsOnlyFor(agent AgentName, who Principal) bool {
	people, open := p.actsFor(agent)
	return !open && slices.Equal(people, []Principal{p.Resolve(who)})
}

// ActsForGroups returns the groups in the agent's acts_for.
func (p *Policy) ActsForGroups(agent AgentName) []GroupName {
	var groups []GroupName
	for _, entry := range p.agents[agent].ActsFor {
		if _, isGroup := p.groups[GroupName(entry)]; isGroup {
			groups = append(groups, GroupName(entry))
		}
	}
	return groups
}

// CheckRequester refuses someone for whom the agent may not act. Their groups are those found among
// [Policy.ActsForGroups]. The error is an [*InvalidError].
func (p *Policy) CheckRequester(agent AgentName, requester Reviewer) error {
	actsFor := p.agents[agent].ActsFor
	if len(actsFor) == 0 || len(requester.Groups) > 0 || slices.Contains(actsFor, string(requester.Who)) {
		return nil
	}
	return Invalid("on_behalf_of", "must be someone for whom this agent acts: "+strings.Join(actsFor, ", "))
}

// RecheckRequester is [Policy.CheckRequester] as far as it goes without asking a platform.
func (p *Policy) RecheckRequester(agent AgentName, who Principal) error {
	if who != "" && !p.known(who) {
		return ErrNamesNobody
	}
	people, open := p.actsFor(agent)
	if who != "" && (open || slices.Contains(people, who)) {
		return nil
	}
	return p.CheckRequester(agent, Reviewer{Who: who})
}
