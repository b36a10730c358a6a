package policy

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// demand is something in the file that sends an action's proposals to review.
type demand struct {
	at        yamlfile.Place
	tier      Tier
	reviewers []GroupName
	// conditional is set if it may never apply to some of the actions that it covers.
	conditional bool
}

func (a *action) demands() []demand {
	var demands []demand
	alwaysAllows := func(r boundRule) bool { return r.Then == Allow && r.When == "" && !r.Shadow }
	if a.Tier == Commit || (a.Tier.people() > 0 && !slices.ContainsFunc(a.rules, alwaysAllows)) {
		demands = append(demands, demand{at: a.At})
	}
	add := func(r boundRule, conditional bool) {
		if r.Then == Review && !r.Shadow {
			demands = append(demands, demand{r.At, r.Tier, r.Reviewers, conditional})
		}
	}
	for _, r := range a.rules {
		add(r, r.When != "")
	}
	for _, l := range a.limits {
		add(l.over, true)
	}
	return demands
}

// unfillableSeats reports each demand that cannot be met, once. A conditional one counts only if it fails
// for every action that it covers.
func (p *Policy) unfillableSeats(owners map[ActionName][]int) []yamlfile.Fault {
	obstacles, excused := map[yamlfile.Place]string{}, map[yamlfile.Place]bool{}
	for _, name := range sortedKeys(owners) {
		demands := p.actions[name].demands()
		for _, d := range demands {
			switch obstacle := p.obstacle(name, d, demands, owners[name]); {
			case obstacle == "":
				excused[d.at] = d.conditional
			case obstacles[d.at] == "":
				obstacles[d.at] = obstacle
			}
		}
	}
	var faults []yamlfile.Fault
	for at, obstacle := range obstacles {
		if !excused[at] {
			faults = append(faults, at.Describef("%s", obstacle))
		}
	}
	return faults
}

// obstacle says why no review of the action could meet the demand, or returns "".
func (p *Policy) obstacle(name ActionName, d demand, all []demand, owners []int) string {
	a := p.actions[name]
	if len(owners) == 0 {
		return fmt.Sprintf("%s needs review, and no group owns %s; add it to `owners`", name, a.resource.outline().text)
	}
	if p.mayBeOverridden(name) {
		return ""
	}
	reviews := make([]Verdict, len(owners))
	for i, owner := range owners {
		reviews[i] = a.leastReview(d, all, p.owners[owner].Group)
	}
	needs := fmt.Sprintf("%s needs %s", name, DescribeSeats(reviews[0].Seats))
	if !p.anyCanBeFilled(reviews, "") {
		return needs + ", and there are not enough different people; add members, or ask for other reviewers"
	}
	for _, agent := range sortedKeys(p.agents) {
		people, open := p.actsFor(agent)
		if len(people) > 0 && !open && p.barred(agent, name) == nil && !p.anyCanBeFilled(reviews, people...) {
			return fmt.Sprintf("%s, and there are not enough people other than the one for whom %s acts; add members, or ask for other reviewers", needs, agent)
		}
	}
	return ""
}

// leastReview returns what every review under the demand must ask for.
func (a *action) leastReview(d demand, all []demand, owner GroupName) Verdict {
	tier := a.Tier
	if d.tier.Above(tier) {
		tier = d.tier
	}
	size := max(1, tier.people())
	bringsOthers := func(other demand) bool {
		return other.at != d.at && slices.ContainsFunc(other.reviewers, func(group GroupName) bool { return group != ownerSeat })
	}
	if slices.ContainsFunc(all, bringsOthers) {
		size = 0 // their seats may take the place of the owner's padding
	}
	return Verdict{
		Seats:      seatsFor([][]GroupName{d.reviewers}, owner, size),
		SelfReview: tier != Commit && slices.Contains(a.SelfReview, requesterRole),
	}
}

func (p *Policy) anyCanBeFilled(reviews []Verdict, requesters ...Principal) bool {
	return slices.ContainsFunc(reviews, func(review Verdict) bool {
		return slices.ContainsFunc(requesters, func(who Principal) bool { return p.Panel(review, who).canBeFilled(nil) })
	})
}

func (p *Policy) mayBeOverridden(name ActionName) bool {
	o := p.Overrides
	_, covered := o.covered[name]
	return covered && (o.Resources == nil || slices.ContainsFunc(o.Resources, p.actions[name].resource.outline().overlaps))
}
