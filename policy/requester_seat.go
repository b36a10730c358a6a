package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// requesterSeat stands, in `reviewers`, for the person for whom the agent acts, unless a group has that name.
const requesterSeat GroupName = "requester"

// personalPrefix starts the name of a personal group. No group of the file has a colon in its name.
const personalPrefix = string(requesterSeat) + ":"

// personalGroup names the group whose only member is that person. A verdict gives it the requester's seat, so that
// cards, lists and grants treat that seat like any other.
func personalGroup(who Principal) GroupName { return GroupName(personalPrefix + string(who)) }

// IsPersonal reports whether the group stands for one requester.
func (g GroupName) IsPersonal() bool { return strings.HasPrefix(string(g), personalPrefix) }

// AsWritten returns the groups under the names that the policy file has for them.
func AsWritten(groups []GroupName) []GroupName { return replacePersonal(groups, requesterSeat) }

func replacePersonal(groups []GroupName, with GroupName) []GroupName {
	groups = slices.Clone(groups)
	if i := slices.IndexFunc(groups, GroupName.IsPersonal); i >= 0 {
		groups[i] = with
	}
	return groups
}

// group returns an entry of `groups`, or a personal group. That gets mail if its person does in any other.
func (p *Policy) group(name GroupName) Group {
	key, isPersonal := strings.CutPrefix(string(name), personalPrefix)
	if !isPersonal {
		return p.groups[name]
	}
	who := p.Resolve(Principal(key))
	personal := Group{Members: []Principal{who}, Channel: p.directChannel(who)}
	for _, group := range p.groups {
		if slices.Contains(group.mailed(), who) {
			personal.Notify = []NotifierName{ByMail}
		}
	}
	return personal
}

// directChannel returns where someone gets direct messages, or "" if they have no account that can be reached.
// It prefers a platform on which one of their groups has its channel.
func (p *Policy) directChannel(who Principal) Channel {
	accounts := slices.DeleteFunc(p.Accounts(who), func(account Account) bool {
		return slices.Contains(p.absentPlatforms, account.Platform)
	})
	if len(accounts) == 0 {
		return ""
	}
	for _, account := range accounts {
		for _, group := range p.groups {
			if group.Channel.Platform() == account.Platform && slices.Contains(group.Members, who) {
				return account.Direct()
			}
		}
	}
	return accounts[0].Direct()
}

// absentPlatforms lists the chat platforms that the deployment, which may be nil, is known to lack.
func (d *Deployment) absentPlatforms() []Platform {
	return slices.DeleteFunc(sortedKeys(chatIDs), func(platform Platform) bool {
		return d == nil || slices.Contains(d.Platforms, platform)
	})
}

// HasChat reports whether the deployment may have a chat platform.
func (p *Policy) HasChat() bool { return len(p.absentPlatforms) < len(chatIDs) }

// isRequesterSeat reports whether an entry of `reviewers` means the requester.
func (p *Policy) isRequesterSeat(name GroupName) bool {
	_, isGroup := p.groups[name]
	return name == requesterSeat && !isGroup
}

// tierReviewer is an action's `reviewer`: who takes the seat of a review for which no rule names anyone.
type tierReviewer GroupName

// DecodeYAML implements [yamlfile.Decoder].
func (r *tierReviewer) DecodeYAML(at yamlfile.Place) {
	explain := func(tierReviewer) string {
		return "must be owner or requester; a group goes in a rule's `reviewers`"
	}
	yamlfile.OneOfExplained(at, r, explain, tierReviewer(ownerSeat), tierReviewer(requesterSeat))
}

// tierReviewers is the action's `reviewer`, as a rule would list it. It is nil for the owner, who takes any seat
// that is left.
func (a *action) tierReviewers() []GroupName {
	if GroupName(a.Reviewer) != requesterSeat {
		return nil
	}
	return []GroupName{requesterSeat}
}

// AsksRequesters reports whether any review can have the requester's seat.
func (p *Policy) AsksRequesters() bool { return p.asksRequesters }

func (p *Policy) findRequesterSeats() {
	for _, a := range p.actions {
		p.asksRequesters = p.asksRequesters || slices.ContainsFunc(p.groupsInvolved(a), p.isRequesterSeat)
	}
}

// GroupsToCheck lists every group that someone could be in: those of the file, and their personal group if they
// could be given the requester's seat.
func (p *Policy) GroupsToCheck(who Principal) []GroupName {
	groups := p.GroupNames()
	if p.asksRequesters && (p.Listed(who) || slices.ContainsFunc(p.AgentNames(), p.RequiresSessions)) {
		groups = append(groups, personalGroup(who))
	}
	return groups
}

// fixedRequester returns the person for whom the intent is, if its agent had no say in that.
func (p *Policy) fixedRequester(intent Intent) (Principal, bool) {
	people, open := p.actsFor(intent.Agent)
	isFixed := intent.SessionID != "" || (len(people) == 1 && !open)
	return p.Resolve(intent.OnBehalfOf), isFixed && intent.OnBehalfOf != ""
}

// requesterGroup returns the group that takes the requester's seat at that tier. It reports false if none can.
func (in verdictInput) requesterGroup(tier Tier) (GroupName, bool) {
	if tier == Commit || in.Intent.Agent == UndoAgent {
		return ownerSeat, true
	}
	who, isFixed := in.policy.fixedRequester(in.Intent)
	return personalGroup(who), isFixed
}

// withRequesterAs returns the lists of reviewers with that group in the requester's seat, and whether any has it.
func (p *Policy) withRequesterAs(group GroupName, asked [][]GroupName) (_ [][]GroupName, found bool) {
	replaced := slices.Clone(asked)
	for i, reviewers := range asked {
		if seat := slices.IndexFunc(reviewers, p.isRequesterSeat); seat >= 0 {
			replaced[i] = slices.Clone(reviewers)
			replaced[i][seat] = group
			found = true
		}
	}
	return replaced, found
}

var requesterNotFixed = reason(CannotBeFilled, "It needs the approval of the person for whom the agent acts, "+
	"and the agent may not choose that person. Give it a session that names them, or an acts_for of one person.")

// checkRequesterSeat refuses a rule or limit whose seat for the requester could never be filled.
func (p *Policy) checkRequesterSeat(r *rule) {
	first := slices.IndexFunc(r.Reviewers, p.isRequesterSeat)
	switch {
	case first < 0:
	case r.Tier == Commit:
		r.At.Key("reviewers").Faultf("the requester has no seat in the commit tier; name a group")
	case slices.Contains(r.Reviewers[first+1:], requesterSeat):
		r.At.Key("reviewers").Faultf("names the requester twice, and one person fills only one seat")
	}
}

// ownSeat returns the requester's seat, if the review has one and it is that person's.
func (p Panel) ownSeat(who Principal) (GroupName, bool) {
	i := slices.IndexFunc(p.seats, GroupName.IsPersonal)
	if i < 0 || !slices.Contains(p.policy.group(p.seats[i]).Members, who) {
		return "", false
	}
	return p.seats[i], true
}
