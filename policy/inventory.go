package policy

// Inventory lists all that a policy expects to exist on one chat platform.
type Inventory struct {
	Channels, People, Groups []Reference
	// DirectMessages is set if a card may be sent to one person.
	DirectMessages bool
}

// Reference is one of a platform's ids, and the key of the policy that holds it.
type Reference struct{ Key, ID string }

// Inventory returns what the policy expects of the platform.
func (p *Policy) Inventory(platform Platform) Inventory {
	inventory := Inventory{DirectMessages: p.asksRequesters}
	for _, key := range sortedKeys(p.people) {
		for _, account := range p.people[key].accounts() {
			if account.Platform == platform {
				path := "people." + string(key) + "." + string(platform)
				inventory.People = append(inventory.People, Reference{path, account.ID})
			}
		}
	}
	for _, name := range sortedKeys(p.groups) {
		group := p.groups[name]
		key := "groups." + string(name) + "."
		if group.Channel.Platform() == platform {
			inventory.Channels = append(inventory.Channels, Reference{key + "channel", group.Channel.ID()})
		}
		if id := group.linked()[platform]; id != "" {
			inventory.Groups = append(inventory.Groups, Reference{key + linkKeys[platform], id})
		}
	}
	return inventory
}
