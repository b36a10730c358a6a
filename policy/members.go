package policy

import "slices"

// Members returns the people whom a group lists, and whether a group in chat can add others.
func (p *Policy) Members(name GroupName) (listed []Principal, linked bool) {
	group := p.groups[name]
	return slices.Clone(group.Members), len(group.linked()) > 0
}

// HasEmail reports whether the person has an e-mail address.
func (p *Policy) HasEmail(who Principal) bool { return p.people[who].Email != "" }
