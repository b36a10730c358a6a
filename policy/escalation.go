package policy

import (
	"cmp"
	"slices"
	"time"
)

const defaultQueueLimit = 200

// Escalations counts, for each group with a seat, the steps of `escalate_to` that have been taken.
type Escalations map[GroupName]int

func (p *Policy) checkEscalation(name GroupName, group Group) {
	p.checkGroupName(group.At.Key("escalate_to"), group.EscalateTo)
	if group.EscalateAfter != 0 && group.EscalateTo == "" {
		group.At.Key("escalate_after").Faultf("needs escalate_to")
	}
	if slices.Contains(p.escalationChain(name, len(p.groups))[1:], name) {
		group.At.Key("escalate_to").Faultf("leads back to %s", name)
	}
}

// escalationChain returns the group, followed by the groups that it escalates to, for at most that many steps.
func (p *Policy) escalationChain(group GroupName, steps int) []GroupName {
	chain := []GroupName{group}
	for next := p.groups[group].EscalateTo; next != "" && len(chain) <= steps; next = p.groups[next].EscalateTo {
		chain = append(chain, next)
	}
	return chain
}

// QueueLimit is how many proposals of one agent may wait for the group.
func (p *Policy) QueueLimit(group GroupName) int {
	return cmp.Or(p.groups[group].QueueLimit, defaultQueueLimit)
}

// Escalated returns the panel after those escalations. The steps follow the current policy, so a group that is
// no longer in the chain of `escalate_to` loses its authority.
func (p Panel) Escalated(steps Escalations) Panel {
	p.steps = steps
	return p
}

// Eligible returns the groups whose members may fill these seats, once each.
func (p Panel) Eligible(seats ...GroupName) []GroupName {
	var groups []GroupName
	for _, seat := range seats {
		for _, group := range p.policy.escalationChain(seat, p.steps[seat]) {
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// Consider returns the reviewer with the seats that escalations and loans have opened to them. It holds a requester
// who has a seat of their own to that seat.
func (p Panel) Consider(reviewer Reviewer) Reviewer {
	reviewer, borrowed := p.withLoans(reviewer)
	isBorrowed := func(group GroupName) bool { return slices.Contains(borrowed, group) }
	reviewer.StandsIn = nil
	for _, seat := range slices.Compact(slices.Clone(p.seats)) {
		eligible := p.Eligible(seat)
		if slices.ContainsFunc(eligible[1:], reviewer.in) || slices.ContainsFunc(eligible, isBorrowed) {
			reviewer.StandsIn = append(reviewer.StandsIn, seat)
		}
	}
	if seat, isRequester := p.ownSeat(reviewer.Who); isRequester {
		reviewer.Keeps = seat
	}
	return reviewer
}

// Pace says when an empty seat is escalated, and when its group is reminded. A zero duration means never.
type Pace struct {
	EscalateTo    GroupName
	EscalateAfter time.Duration
	RemindAfter   time.Duration
}

// Pace returns the pace of the last group to which the seat has been escalated. A group without `remind_after`
// inherits it from the group before.
func (p Panel) Pace(seat GroupName) (pace Pace) {
	for _, name := range p.Eligible(seat) {
		group := p.policy.groups[name]
		pace = Pace{group.EscalateTo, group.EscalateAfter, cmp.Or(group.RemindAfter, pace.RemindAfter)}
	}
	return pace
}
