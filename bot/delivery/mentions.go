package delivery

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxMentions = 20
	// maxCandidates bounds the look-ups for a linked group whose members are pinged one by one.
	maxCandidates = 50
)

// pings are the platform's ids of those whom a first card notifies.
type pings struct{ users, groups []string }

// pings follows `mention`. A linked group is pinged as a whole, unless that would reach a maker or someone who is
// away.
func (j cardJob) pings(ctx context.Context) (found pings, _ error) {
	p, waiting := j.about.firstWaiting()
	if !waiting {
		return pings{}, nil
	}
	rules, platform := j.snap.Policy, j.task.Channel.Platform()
	isQuiet := func(group policy.GroupName) bool { return !rules.Mentions(group) }
	groups := slices.DeleteFunc(groupsDueIn(j.snap, p, j.task.Channel), isQuiet)
	if len(groups) == 0 {
		return pings{}, nil
	}

	var members []policy.Principal
	for _, group := range groups {
		linked := rules.LinkedGroup(group, platform)
		if linked == "" || slices.Contains(found.groups, linked) {
			continue
		}
		oneByOne, err := j.snap.Directory.IncludesExcused(ctx, p, group)
		switch {
		case err != nil:
			return pings{}, err
		case oneByOne:
			members = append(members, j.possibleMembers(ctx, linked)...)
		default:
			found.groups = append(found.groups, linked)
		}
	}
	awaited, err := j.snap.Directory.Awaited(ctx, p, groups, platform, members[:min(len(members), maxCandidates)]...)
	found.users = userIDs(awaited)
	return found, err
}

// possibleMembers returns the members of a linked group. If the platform cannot list them, it returns everyone
// whom the policy lists.
func (j cardJob) possibleMembers(ctx context.Context, groupID string) []policy.Principal {
	rules := j.snap.Policy
	lister, canList := j.chat.(bot.MemberLister)
	if !canList {
		return rules.People()
	}
	ctx, cancel := context.WithTimeout(ctx, bot.AnswerWithin)
	defer cancel()
	ids, err := lister.Members(ctx, groupID)
	if err != nil {
		j.log.Warn("a group's members could not be listed", "group", groupID, "error", err)
		return rules.People()
	}
	members := make([]policy.Principal, len(ids))
	for i, id := range ids {
		members[i] = rules.Identify(policy.Account{Platform: j.task.Channel.Platform(), ID: id})
	}
	return members
}

// groupsDueIn returns the channel's own groups whose turn it is.
func groupsDueIn(snap *engine.Snapshot, p store.Proposal, channel policy.Channel) []policy.GroupName {
	panel := snap.Access.Panel(p, "")
	return slices.DeleteFunc(panel.Eligible(panel.Due(p.Seated())...), func(group policy.GroupName) bool {
		return !slices.Contains(snap.Policy.Channels(group), channel)
	})
}

func userIDs(accounts []policy.Account) (ids []string) {
	for _, account := range accounts[:min(len(accounts), maxMentions)] {
		ids = append(ids, account.ID)
	}
	return ids
}
