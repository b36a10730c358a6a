package policy

// Mentions reports whether the group's people are pinged on a first card.
func (p *Policy) Mentions(group GroupName) bool { return p.groups[group].Mention }

// LinkedGroup returns the id of the platform's own group or role that is linked to the group, or "".
func (p *Policy) LinkedGroup(group GroupName, platform Platform) string {
	return p.groups[group].linked()[platform]
}

// People lists the keys of `people`.
func (p *Policy) People() []Principal { return sortedKeys(p.people) }

// AccountOn returns the account by which the platform knows someone. The console knows everyone.
func (p *Policy) AccountOn(platform Platform, who Principal) (Account, bool) {
	if platform == Console {
		return Account{Console, string(who)}, true
	}
	for _, account := range p.Accounts(who) {
		if account.Platform == platform {
			return account, true
		}
	}
	return Account{}, false
}
