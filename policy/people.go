package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Person is an entry of `people`: one human, with all their accounts.
type Person struct {
	Name    string `yaml:"name"`
	Email   string `yaml:"email"`
	Slack   string `yaml:"slack"`
	Discord string `yaml:"discord"`
	At      yamlfile.Place
}

func (p Person) accounts() []Account {
	all := []Account{{Slack, p.Slack}, {Discord, p.Discord}}
	return slices.DeleteFunc(all, func(a Account) bool { return a.ID == "" })
}

// Group is an entry of `groups`.
type Group struct {
	Members       []Principal    `yaml:"members"`
	SlackGroup    string         `yaml:"slack_group"`
	DiscordRole   string         `yaml:"discord_role"`
	Channel       Channel        `yaml:"channel"`
	Mention       bool           `yaml:"mention"`
	StandIns      []Principal    `yaml:"stand_ins"`
	Notify        []NotifierName `yaml:"notify"`
	EscalateTo    GroupName      `yaml:"escalate_to"`
	EscalateAfter time.Duration  `yaml:"escalate_after"`
	RemindAfter   time.Duration  `yaml:"remind_after"`
	QueueLimit    int            `yaml:"queue_limit"`
	At            yamlfile.Place
}

// linked returns the platforms' own groups whose members also belong to this one.
func (g Group) linked() map[Platform]string {
	if g.SlackGroup == "" && g.DiscordRole == "" {
		return nil
	}
	links := map[Platform]string{Slack: g.SlackGroup, Discord: g.DiscordRole}
	maps.DeleteFunc(links, func(_ Platform, id string) bool { return id == "" })
	return links
}

var linkKeys = map[Platform]string{Slack: "slack_group", Discord: "discord_role"}

// GroupNames lists every group.
func (p *Policy) GroupNames() []GroupName { return sortedKeys(p.groups) }

// Channels returns the channels of those groups that have one, once each.
func (p *Policy) Channels(groups ...GroupName) []Channel {
	var channels []Channel
	for _, name := range groups {
		if channel := p.group(name).Channel; channel != "" && !slices.Contains(channels, channel) {
			channels = append(channels, channel)
		}
	}
	return channels
}

// Listed reports whether the principal is a key of `people`.
func (p *Policy) Listed(who Principal) bool {
	_, listed := p.people[who]
	return listed
}

// Name returns what to call someone.
func (p *Policy) Name(who Principal) string { return cmp.Or(p.people[who].Name, string(who)) }

// Identify returns the human behind an account.
func (p *Policy) Identify(account Account) Principal {
	if account.Platform == Console {
		return p.Resolve(Principal(account.ID))
	}
	return cmp.Or(p.accounts[account], Principal(account.String()))
}

// Resolve returns the key under which someone, once known only by an account, is listed now.
func (p *Policy) Resolve(who Principal) Principal {
	if account, ok := who.account(); ok {
		return p.Identify(account)
	}
	return who
}

// Accounts returns someone's chat accounts.
func (p *Policy) Accounts(who Principal) []Account {
	if account, ok := who.account(); ok {
		return []Account{account}
	}
	return p.people[who].accounts()
}

// Distinct reports whether two principals are provably different humans: two entries of `people`, or two
// accounts on one platform.
func (p *Policy) Distinct(a, b Principal) bool {
	if p.Listed(a) && p.Listed(b) {
		return a != b
	}
	for _, x := range p.Accounts(a) {
		for _, y := range p.Accounts(b) {
			if x.Platform == y.Platform {
				return x.ID != y.ID
			}
		}
	}
	return false
}

// LinkedGroups returns the ids of the platform's own groups that could put someone in one of the named
// groups where they are not already listed.
func (p *Policy) LinkedGroups(who Principal, platform Platform, groups []GroupName) []string {
	var ids []string
	for _, name := range groups {
		group := p.groups[name]
		id := group.linked()[platform]
		if id != "" && !slices.Contains(group.Members, who) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Reviewer is a person, with the groups they were found to be in.
type Reviewer struct {
	Who    Principal   `json:"who"`
	Name   string      `json:"name"`
	Groups []GroupName `json:"groups,omitempty"`
	// StandsIn lists the groups whose seats an escalation or a loan has opened to them.
	StandsIn []GroupName `json:"stands_in,omitempty"`
	// Keeps is the one seat that they hold, as the requester or in a review that goes in order.
	Keeps GroupName `json:"keeps,omitzero"`
	// Loans are those in force that they have given or been given. A borrowed group is never among Groups.
	Loans []Loan `json:"loans,omitempty"`
}

func (r Reviewer) in(group GroupName) bool { return slices.Contains(r.Groups, group) }

func (r Reviewer) fills(seat GroupName) bool {
	return (r.in(seat) || slices.Contains(r.StandsIn, seat)) && (r.Keeps == "" || r.Keeps == seat)
}

// Reviewer works out which of the groups someone is in, given what the platforms say of their accounts.
func (p *Policy) Reviewer(who Principal, profiles map[Platform]Profile, among []GroupName) (Reviewer, *Refusal) {
	reviewer := Reviewer{Who: who, Name: p.Name(who)}
	for platform, profile := range profiles {
		if refusal := p.checkStanding(who, platform, profile.Standing); refusal != nil {
			return reviewer, refusal
		}
		if !p.Listed(who) {
			reviewer.Name = cmp.Or(profile.Name, reviewer.Name)
		}
	}
	for _, name := range among {
		group := p.group(name)
		member := slices.Contains(group.Members, who)
		for platform, id := range group.linked() {
			member = member || slices.Contains(profiles[platform].Groups, id)
		}
		if member && !slices.Contains(reviewer.Groups, name) {
			reviewer.Groups = append(reviewer.Groups, name)
		}
	}
	return reviewer, nil
}

func (p *Policy) checkStanding(who Principal, platform Platform, standing Standing) *Refusal {
	switch {
	case standing == Member, standing == Guest && p.Listed(who):
		return nil
	case standing == Guest:
		return Refuse(NotVouchedFor, "Guests can only decide if the policy lists them under people.")
	case standing == Bot:
		return Refuse(NotVouchedFor, "Bots never decide.")
	case standing == Deactivated:
		return Refuse(NotVouchedFor, "This %s account is deactivated.", platform.Title())
	case standing == Nobody:
		return Refuse(NoSuchAccount, "%s does not know this account here.", platform.Title())
	default:
		community := map[Platform]string{Slack: "workspace", Discord: "server"}[platform]
		return Refuse(NotVouchedFor, "Only full members of this %s %s can decide.", platform.Title(), community)
	}
}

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
