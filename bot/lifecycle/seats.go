package lifecycle

import (
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Panel returns the rules of a proposal's review as they stand, with its escalations. The requester may be left
// out where it only matters which groups are asked.
func Panel(rules *policy.Policy, p store.Proposal, requester policy.Principal) policy.Panel {
	return rules.Panel(p.Verdict, requester).Escalated(p.Steps())
}

// OpenSeats returns the seats that the approvals so far leave empty.
func OpenSeats(p store.Proposal) []policy.GroupName {
	if p.Overridden() {
		return nil
	}
	return policy.Seat(p.Verdict.Seats, p.Seated()).Open()
}

// Escalatable returns the seats that are due and can go further up.
func Escalatable(rules *policy.Policy, p store.Proposal) []policy.GroupName {
	panel := Panel(rules, p, "")
	due := slices.Compact(panel.Due(p.Seated()))
	return slices.DeleteFunc(due, func(seat policy.GroupName) bool { return panel.Pace(seat).EscalateTo == "" })
}
