package policy

import (
	"fmt"
	"slices"
	"strings"
)

// seatsFor gives each group as many seats as any one rule asks of it, and pads with the owner up to size.
func seatsFor(asked [][]GroupName, owner GroupName, size int) []GroupName {
	most := map[GroupName]int{}
	for _, reviewers := range asked {
		count := map[GroupName]int{}
		for _, group := range reviewers {
			if group == ownerSeat {
				group = owner
			}
			count[group]++
			most[group] = max(most[group], count[group])
		}
	}
	var seats []GroupName
	for group, count := range most {
		seats = append(seats, slices.Repeat([]GroupName{group}, count)...)
	}
	for len(seats) < size {
		seats = append(seats, owner)
	}
	slices.Sort(seats)
	return seats
}

// DescribeSeats describes sorted seats: "one person from finance and 2 people from support".
func DescribeSeats(seats []GroupName) string {
	var parts []string
	for len(seats) > 0 {
		count := 1
		for count < len(seats) && seats[count] == seats[0] {
			count++
		}
		switch {
		case seats[0].IsPersonal():
			parts = append(parts, "the requester")
		case count == 1:
			parts = append(parts, "one person from "+string(seats[0]))
		default:
			parts = append(parts, fmt.Sprintf("%d people from %s", count, seats[0]))
		}
		seats = seats[count:]
	}
	return strings.Join(parts, " and ")
}

// Seating says who sits where: for each seat, an index into the reviewers, or -1 while it is empty.
type Seating struct {
	seats  []GroupName
	takers []int
}

// Seat fills as many seats as can be filled, moving those who are in two groups only to make room. An earlier
// reviewer is never unseated by a later one.
func Seat(seats []GroupName, reviewers []Reviewer) Seating {
	takers := slices.Repeat([]int{-1}, len(seats))
	var place func(reviewer int, tried []bool) bool
	place = func(reviewer int, tried []bool) bool {
		for seat, group := range seats {
			if takers[seat] < 0 && reviewers[reviewer].fills(group) {
				takers[seat] = reviewer
				return true
			}
		}
		for seat, group := range seats {
			if tried[seat] || !reviewers[reviewer].fills(group) {
				continue
			}
			tried[seat] = true
			if place(takers[seat], tried) {
				takers[seat] = reviewer
				return true
			}
		}
		return false
	}
	for reviewer := range reviewers {
		place(reviewer, make([]bool, len(seats)))
	}
	return Seating{seats, takers}
}

// Open returns the seats that are still empty.
func (s Seating) Open() []GroupName {
	var open []GroupName
	for seat, taker := range s.takers {
		if taker < 0 {
			open = append(open, s.seats[seat])
		}
	}
	return open
}

// Role returns the group whose seat the reviewer has, or "" if they have none.
func (s Seating) Role(reviewer int) GroupName {
	if seat := slices.Index(s.takers, reviewer); seat >= 0 {
		return s.seats[seat]
	}
	return ""
}
