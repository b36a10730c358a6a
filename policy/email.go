package policy

import "strings"

// ByEmail returns the person with that address, in either letter case, or "".
func (p *Policy) ByEmail(address string) Principal {
	who := p.emails[strings.ToLower(address)]
	// The Kelvin sign lower-cases to k. Comparing in upper case too keeps such an address from matching another's.
	if upper, listed := strings.ToUpper(address), strings.ToUpper(p.people[who].Email); upper != listed {
		return ""
	}
	return who
}

// Emails counts the people who have an address.
func (p *Policy) Emails() int { return len(p.emails) }
