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
	if slices.Contains(p.chain(name, len(p.groups))[1:], name) {
		group.At.Key("escalate_to").Faultf("leads back to %s", name)
	}
}

// chain returns the group, followed by those that up to that many escalations reach.
func (p *Policy) chain(group GroupName, steps int) []GroupName {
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

// Escalated returns the panel after those escalations. They are followed through the policy as it is now,
// so a group that is no longer escalated to loses the authority.
func (p Panel) Escalated(steps Escalations) Panel {
	p.steps = steps
	return p
}

// Eligible returns the groups whose members may fill these seats, once each.
func (p Panel) Eligible(seats ...GroupName) []GroupName {
	var groups []GroupName
	for _, seat := range seats {
		for _, group := range p.policy.chain(seat, p.steps[seat]) {
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// Consider returns the reviewer with the seats that escalation has opened to them.
func (p Panel) Consider(reviewer Reviewer) Reviewer {
	reviewer.StandsIn = nil
	for _, seat := range sortedKeys(p.steps) {
		if slices.ContainsFunc(p.Eligible(seat)[1:], reviewer.in) {
			reviewer.StandsIn = append(reviewer.StandsIn, seat)
		}
	}
	return reviewer
}

// Pace is how a seat is chased while it stays empty. A zero duration means never.
type Pace struct {
	EscalateTo    GroupName
	EscalateAfter time.Duration
	RemindAfter   time.Duration
}

// Pace returns that of the last group to which the seat has been escalated. Reminders, once set, go on.
func (p Panel) Pace(seat GroupName) (pace Pace) {
	for _, name := range p.Eligible(seat) {
		group := p.policy.groups[name]
		pace = Pace{group.EscalateTo, group.EscalateAfter, cmp.Or(group.RemindAfter, pace.RemindAfter)}
	}
	return pace
}
