package policy

import (
	"maps"
	"slices"
)

// NotYet is the ground for refusing an approval that comes before its level.
const NotYet Ground = "not_yet"

// Order holds, for each group of an `in_order` review, the groups whose seats must be filled before its own.
type Order map[GroupName][]GroupName

// orderOf joins the orders that the rules ask for. It reports false if they contradict each other.
func orderOf(asked [][]GroupName, owner GroupName) (Order, bool) {
	order := Order{}
	for _, reviewers := range asked {
		var earlier []GroupName
		for _, group := range reviewers {
			if group == ownerSeat {
				group = owner
			}
			if slices.Contains(earlier, group) {
				continue
			}
			if len(earlier) > 0 {
				order[group] = slices.Compact(sorted(slices.Concat(order[group], earlier)))
			}
			earlier = append(earlier, group)
		}
	}
	return order, order.isPossible()
}

// isPossible reports whether no group must wait for itself.
func (o Order) isPossible() bool {
	for left := sortedKeys(o); len(left) > 0; {
		due := o.due(left)
		if len(due) == 0 {
			return false
		}
		left = slices.DeleteFunc(left, func(group GroupName) bool { return slices.Contains(due, group) })
	}
	return true
}

// and returns an order that keeps both.
func (o Order) and(other Order) Order {
	if len(other) == 0 {
		return o
	}
	both := maps.Clone(other)
	for group, earlier := range o {
		both[group] = slices.Compact(sorted(slices.Concat(both[group], earlier)))
	}
	return both
}

// due returns those of the open seats that wait for no other.
func (o Order) due(open []GroupName) []GroupName {
	return slices.DeleteFunc(slices.Clone(open), func(seat GroupName) bool {
		return slices.ContainsFunc(o[seat], func(earlier GroupName) bool { return slices.Contains(open, earlier) })
	})
}

// Due returns the empty seats whose turn it is.
func (p Panel) Due(seated []Reviewer) []GroupName { return p.order.due(Seat(p.seats, seated).Open()) }

// Approve is Join for a new approval, which must also come in its turn. It returns the approver as they
// are to be recorded, and the seating with them in it.
func (p Panel) Approve(seated []Reviewer, candidate Reviewer) (Reviewer, Seating, *Refusal) {
	candidate = p.Consider(candidate)
	seating, refusal := p.Join(seated, candidate)
	if refusal != nil || len(p.order) == 0 {
		return candidate, seating, refusal
	}

	// Moving someone to a later seat afterwards would break the order, so each keeps the one that they take.
	due := p.Due(seated)
	refusal = Refuse(NotYet, "It is not your turn yet: %s must approve first.", DescribeSeats(due))
	for _, seat := range slices.Compact(slices.Clone(due)) {
		if !candidate.fills(seat) {
			continue
		}
		pinned := candidate
		pinned.Keeps = seat
		with := append(slices.Clone(seated), pinned)
		if p.canBeFilled(with) || !p.canBeFilled(seated) {
			return pinned, Seat(p.seats, with), nil
		}
		refusal = Refuse(NotYet, "Only you can fill a later seat, so someone else from %s must approve first.", seat)
	}
	return candidate, Seating{}, refusal
}
