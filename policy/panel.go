package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Refusal says why someone may not do what they tried, in words meant for them.
type Refusal struct {
	Ground Ground
	Text   string
}

// Refuse words a refusal.
func Refuse(ground Ground, format string, args ...any) *Refusal {
	return &Refusal{ground, fmt.Sprintf(format, args...)}
}

// Ground is the kind of a refusal, as the audit trail records it.
type Ground string

// The grounds that the policy gives.
const (
	NotVouchedFor   Ground = "not_vouched_for"
	NoSuchAccount   Ground = "no_such_account"
	NoAuthority     Ground = "no_authority"
	IsMaker         Ground = "maker"
	AlreadyApproved Ground = "already_approved"
	NoSeatLeft      Ground = "no_seat_left"
)

// Panel is the rules of one review: its seats, and who may not fill them.
type Panel struct {
	policy *Policy
	seats  []GroupName
	makers []Principal
}

// Panel returns the panel for a verdict on a proposal made for the requester, who may be nobody.
func (p *Policy) Panel(v Verdict, requester Principal) Panel {
	panel := Panel{policy: p, seats: v.Seats}
	if requester != "" && !v.SelfReview {
		panel.makers = append(panel.makers, p.Resolve(requester))
	}
	return panel
}

// Admit refuses someone who could fill none of the seats, even if all were empty.
func (p Panel) Admit(candidate Reviewer) *Refusal {
	for _, maker := range p.makers {
		switch {
		case maker == candidate.Who:
			return Refuse(IsMaker, "This was proposed on your behalf, so someone else must decide it.")
		case !p.policy.Distinct(maker, candidate.Who):
			return Refuse(IsMaker, "You cannot be told apart from %s, on whose behalf this was proposed. List you both under people in the policy.", p.policy.Name(maker))
		}
	}
	if p.Role(candidate) == "" {
		return Refuse(NoAuthority, "Only members of %s can decide this.", JoinGroups(slices.Compact(slices.Clone(p.seats))))
	}
	return nil
}

// Role returns the first group with a seat that the reviewer is in.
func (p Panel) Role(reviewer Reviewer) GroupName { return Seat(p.seats, []Reviewer{reviewer}).Role(0) }

// Join seats the candidate beside those who have already approved, or says why not.
func (p Panel) Join(seated []Reviewer, candidate Reviewer) (Seating, *Refusal) {
	if refusal := p.Admit(candidate); refusal != nil {
		return Seating{}, refusal
	}
	needed := DescribeSeats(Seat(p.seats, seated).Open())
	for _, other := range seated {
		switch {
		case other.Who == candidate.Who:
			return Seating{}, Refuse(AlreadyApproved, "You have already approved this. It still needs %s.", needed)
		case !p.policy.Distinct(other.Who, candidate.Who):
			return Seating{}, Refuse(AlreadyApproved, "You cannot be told apart from %s, who has already approved. List you both under people in the policy.", other.Name)
		}
	}
	seating := Seat(p.seats, append(slices.Clone(seated), candidate))
	if seating.Role(len(seated)) == "" {
		return Seating{}, Refuse(NoSeatLeft, "Your group's seat is already filled. This still needs %s.", needed)
	}
	return seating, nil
}

// Satisfied reports whether these people, each checked afresh, fill every seat.
func (p Panel) Satisfied(approvers []Reviewer) bool {
	return len(Seat(p.seats, p.Sift(approvers)).Open()) == 0
}

// Sift returns those of the approvers who could each have joined after the ones before.
func (p Panel) Sift(approvers []Reviewer) []Reviewer {
	var seated []Reviewer
	for _, approver := range approvers {
		if _, refusal := p.Join(seated, approver); refusal == nil {
			seated = append(seated, approver)
		}
	}
	return seated
}

// Candidates returns the listed members of a group whom the panel would admit, and whether a platform's
// own group adds others.
func (p Panel) Candidates(name GroupName) (listed []Principal, more bool) {
	group := p.policy.groups[name]
	for _, member := range group.Members {
		if p.Admit(Reviewer{Who: member, Groups: []GroupName{name}}) == nil {
			listed = append(listed, member)
		}
	}
	return listed, len(group.linked()) > 0
}

// canBeFilled reports whether the review could finish. A group linked to a platform's own may hold anyone.
func (p Panel) canBeFilled() bool {
	var closed []GroupName
	var candidates []Reviewer
	index := map[Principal]int{}
	for _, name := range p.seats {
		listed, more := p.Candidates(name)
		if more {
			continue
		}
		closed = append(closed, name)
		for _, member := range listed {
			if _, seen := index[member]; !seen {
				index[member], candidates = len(candidates), append(candidates, Reviewer{Who: member})
			}
			candidates[index[member]].Groups = append(candidates[index[member]].Groups, name)
		}
	}
	return len(Seat(closed, candidates).Open()) == 0
}

// JoinGroups words a choice of groups: "finance or support".
func JoinGroups(groups []GroupName) string {
	names := make([]string, len(groups))
	for i, group := range groups {
		names[i] = string(group)
	}
	return strings.Join(names, " or ")
}
