package policy

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// requirement is something in the file that sends an action's proposals to review.
type requirement struct {
	at        yamlfile.Place
	tier      Tier
	reviewers []GroupName
	// conditional is set if it may never apply to some of the actions that it covers.
	conditional bool
}

func (a *action) requirements() []requirement {
	var requirements []requirement
	alwaysAllows := func(r boundRule) bool {
		return r.Then == Allow && r.When == "" && !r.Shadow && r.filter.picksAll()
	}
	if a.Tier == Commit || (a.Tier.people() > 0 && !slices.ContainsFunc(a.rules, alwaysAllows)) {
		requirements = append(requirements, requirement{at: a.At, reviewers: a.tierReviewers()})
	}
	add := func(r boundRule, conditional bool) {
		if r.Then == Review && !r.Shadow {
			requirements = append(requirements, requirement{r.At, r.Tier, r.Reviewers, conditional})
		}
	}
	for _, r := range a.rules {
		add(r, r.When != "")
	}
	for _, l := range a.limits {
		add(l.over, true)
	}
	return requirements
}

// unfillableSeats reports each requirement that cannot be met, once. A conditional one counts only if it fails
// for every action that it covers.
func (p *Policy) unfillableSeats(owners map[ActionName][]int) []yamlfile.Fault {
	obstacles := map[yamlfile.Place]string{}
	metSomewhere := map[yamlfile.Place]bool{}
	for _, name := range sortedKeys(owners) {
		requirements := p.actions[name].requirements()
		for _, req := range requirements {
			obstacle := p.whyUnfillable(name, req, requirements, owners[name])
			switch {
			case obstacle == "":
				metSomewhere[req.at] = req.conditional
			case obstacles[req.at] == "":
				obstacles[req.at] = obstacle
			}
		}
	}
	var faults []yamlfile.Fault
	for at, obstacle := range obstacles {
		if !metSomewhere[at] {
			faults = append(faults, at.Describef("%s", obstacle))
		}
	}
	return faults
}

// whyUnfillable says why no review of the action could meet the requirement, or returns "".
func (p *Policy) whyUnfillable(name ActionName, req requirement, all []requirement, owners []int) string {
	a := p.actions[name]
	if len(owners) == 0 {
		return fmt.Sprintf("%s needs review, and no group owns %s; add it to `owners`", name, a.resourceGlob().text)
	}
	if p.mayBeOverridden(name) {
		return ""
	}
	reviews := make([]Verdict, len(owners))
	for i, owner := range owners {
		reviews[i] = p.minimumReview(a, req, all, p.owners[owner].Group)
	}
	needs := fmt.Sprintf("%s needs %s", name, DescribeSeats(reviews[0].Seats))
	if !p.anyCanBeFilled(reviews, "") {
		return needs + ", and there are not enough different people; add members, or ask for other reviewers"
	}
	for _, agent := range sortedKeys(p.agents) {
		people, open := p.actsFor(agent)
		mayPropose := len(p.offeredNames(agent, a)) > 0
		if len(people) > 0 && !open && mayPropose && !p.anyCanBeFilled(reviews, people...) {
			return fmt.Sprintf("%s, and there are not enough people other than the one for whom %s acts; "+
				"add members, or ask for other reviewers", needs, agent)
		}
	}
	return ""
}

// minimumReview returns what every review under the requirement must ask for.
func (p *Policy) minimumReview(a *action, req requirement, all []requirement, owner GroupName) Verdict {
	tier := a.Tier
	if req.tier.Above(tier) {
		tier = req.tier
	}
	size := max(1, tier.people())
	notOwner := func(group GroupName) bool { return group != ownerSeat }
	bringsOthers := func(other requirement) bool {
		return other.at != req.at && slices.ContainsFunc(other.reviewers, notOwner)
	}
	if slices.ContainsFunc(all, bringsOthers) {
		size = 0 // other rules' seats may make up the number that the tier needs, in place of the owner's
	}
	reviewers := slices.DeleteFunc(slices.Clone(req.reviewers), p.isRequesterSeat)
	if len(reviewers) < len(req.reviewers) && tier != Commit {
		size = 0 // the requester's seat is always filled, and is all that the tier needs
	}
	return Verdict{
		Seats:      seatsFor([][]GroupName{reviewers}, owner, size),
		SelfReview: tier != Commit && slices.Contains(a.SelfReview, requesterRole),
	}
}

func (p *Policy) anyCanBeFilled(reviews []Verdict, requesters ...Principal) bool {
	return slices.ContainsFunc(reviews, func(review Verdict) bool {
		canBeFilledFor := func(who Principal) bool { return p.Panel(review, who).canBeFilled(nil) }
		return slices.ContainsFunc(requesters, canBeFilledFor)
	})
}

func (p *Policy) mayBeOverridden(name ActionName) bool {
	o := p.Overrides
	_, covered := o.covered[name]
	return covered && (o.Resources == nil || slices.ContainsFunc(o.Resources, p.actions[name].resourceGlob().overlaps))
}
