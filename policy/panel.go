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

// Refuse returns a refusal with a formatted text.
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

const listBothAdvice = "The policy must list both of you under people."

// Panel is the rules of one review: its seats, and who may not fill them.
type Panel struct {
	policy    *Policy
	seats     []GroupName
	order     Order
	steps     Escalations
	requester Principal // empty if there is none, or they may approve
	editors   []Principal
	undo      bool // the requester asked for it in person
}

// Panel returns the panel for a verdict on a proposal made for the requester, who may be nobody.
func (p *Policy) Panel(v Verdict, requester Principal) Panel {
	panel := Panel{policy: p, seats: v.Seats, order: v.Order, editors: v.Editors}
	panel.undo = slices.ContainsFunc(v.Reasons, func(r Reason) bool { return r.Cause == IsUndo })
	if !v.SelfReview {
		panel.requester = p.Resolve(requester)
	}
	return panel
}

// Admit refuses someone who could fill none of the seats, even if all were empty.
func (p Panel) Admit(candidate Reviewer) *Refusal {
	if _, isRequester := p.ownSeat(candidate.Who); isRequester { // that seat is meant for a maker
		return p.AdmitToSteer(candidate)
	}
	for _, editor := range p.editors {
		refusal := p.checkMaker(p.policy.Resolve(editor), candidate, "You edited this", "who edited this")
		if refusal != nil {
			return refusal
		}
	}
	return p.AdmitToSteer(candidate)
}

// AdmitToSteer is Admit for rejecting, editing and escalating. None of those lets anything run, so it also
// admits someone who has edited the proposal.
func (p Panel) AdmitToSteer(candidate Reviewer) *Refusal {
	you, them := "This was proposed on your behalf", "on whose behalf this was proposed"
	if p.undo {
		you, them = "You asked for this undo", "who asked for this undo"
	}
	_, hasOwnSeat := p.ownSeat(candidate.Who)
	if refusal := p.checkMaker(p.requester, candidate, you, them); refusal != nil && !hasOwnSeat {
		return refusal
	}
	if p.Role(candidate) == "" {
		return p.whyNoSeat(candidate)
	}
	return nil
}

// IsRequester reports whether the proposal was made for that person, who may therefore not vouch for it.
func (p Panel) IsRequester(who Principal) bool {
	return p.requester != "" && !p.policy.Distinct(p.requester, who)
}

// checkMaker refuses a candidate who is, or may be, the maker: the requester or an editor. you and them say what
// the maker did, in the second and the third person.
func (p Panel) checkMaker(maker Principal, candidate Reviewer, you, them string) *Refusal {
	switch {
	case maker == "":
	case maker == candidate.Who:
		return Refuse(IsMaker, "%s, so someone else must decide it.", you)
	case !p.policy.Distinct(maker, candidate.Who):
		return Refuse(IsMaker, "You cannot be told apart from %s, %s. %s", p.policy.Name(maker), them, listBothAdvice)
	}
	return nil
}

// Role returns the first group whose seat the reviewer could fill.
func (p Panel) Role(reviewer Reviewer) GroupName {
	return Seat(p.seats, []Reviewer{p.Consider(reviewer)}).Role(0)
}

// CanFill reports whether the reviewer could fill that seat.
func (p Panel) CanFill(reviewer Reviewer, seat GroupName) bool {
	return p.Consider(reviewer).fills(seat)
}

// Describe lists the seats, level by level.
func (p Panel) Describe() string {
	var levels []string
	for left := slices.Clone(p.seats); len(left) > 0; {
		due := p.order.due(left)
		levels = append(levels, DescribeSeats(due))
		left = slices.DeleteFunc(left, func(seat GroupName) bool { return slices.Contains(due, seat) })
	}
	return strings.Join(levels, ", then ")
}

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
			return Seating{}, Refuse(AlreadyApproved,
				"You cannot be told apart from %s, who has already approved. %s", other.Name, listBothAdvice)
		case p.Consider(candidate).sharesSeatWith(other):
			return Seating{}, candidate.refuseSharedSeat(other, needed)
		}
	}
	seating := Seat(p.seats, append(slices.Clone(seated), p.Consider(candidate)))
	if seating.Role(len(seated)) == "" {
		return Seating{}, Refuse(NoSeatLeft, "Your group's seat is already filled. This still needs %s.", needed)
	}
	return seating, nil
}

// Satisfied reports whether these people, each checked afresh, fill every seat.
func (p Panel) Satisfied(approvers []Reviewer) bool {
	return len(Seat(p.seats, p.validApprovers(approvers)).Open()) == 0
}

// validApprovers replays the approvals in order, and returns the approvers who would still be accepted.
func (p Panel) validApprovers(approvers []Reviewer) []Reviewer {
	var seated []Reviewer
	for _, approver := range approvers {
		if _, refusal := p.Join(seated, approver); refusal == nil {
			seated = append(seated, p.Consider(approver))
		}
	}
	return seated
}

// Candidates returns the listed members of a group whom the panel would admit, and whether a platform's
// own group adds others.
func (p Panel) Candidates(name GroupName) (listed []Principal, more bool) {
	group := p.policy.group(name)
	for _, member := range group.Members {
		if p.Admit(Reviewer{Who: member, Groups: []GroupName{name}}) == nil {
			listed = append(listed, member)
		}
	}
	return listed, len(group.linked()) > 0
}

// availablePeople returns the listed people who could still fill one of the seats, with their groups. It also
// returns the closed seats: those that only listed people can fill, because no group in chat is linked to them.
func (p Panel) availablePeople(seats []GroupName, seated []Reviewer) (people []Reviewer, closed []GroupName) {
	open := map[GroupName]bool{}
	for _, group := range p.Eligible(seats...) {
		var listed []Principal
		listed, open[group] = p.Candidates(group)
		for _, who := range listed {
			is := func(r Reviewer) bool { return r.Who == who }
			if !slices.ContainsFunc(seated, is) && !slices.ContainsFunc(people, is) {
				reviewer, _ := p.policy.Reviewer(who, nil, p.Eligible(p.seats...))
				people = append(people, p.Consider(reviewer))
			}
		}
	}
	return people, slices.DeleteFunc(slices.Clone(seats), func(seat GroupName) bool {
		return slices.ContainsFunc(p.Eligible(seat), func(group GroupName) bool { return open[group] })
	})
}

// canBeFilled reports whether the review could finish without moving those seated. A group linked to a
// platform's own may hold anyone.
func (p Panel) canBeFilled(seated []Reviewer) bool {
	people, closed := p.availablePeople(Seat(p.seats, seated).Open(), seated)
	return len(Seat(closed, people).Open()) == 0
}

// Awaited returns the listed people whose approval would count now, and whether a platform's own group adds others.
func (p Panel) Awaited(seated []Reviewer) (listed []Principal, more bool) {
	people, _ := p.availablePeople(p.seats, seated)
	for _, candidate := range people {
		if _, _, refusal := p.Approve(seated, candidate); refusal == nil {
			listed = append(listed, candidate.Who)
		}
	}
	due := p.Due(seated)
	_, closed := p.availablePeople(due, seated)
	return listed, len(closed) < len(due)
}

// JoinGroups lists groups as alternatives: "finance or support".
func JoinGroups(groups []GroupName) string {
	names := make([]string, len(groups))
	for i, group := range AsWritten(groups) {
		names[i] = string(group)
	}
	return strings.Join(names, " or ")
}

// DescribeMembers says who is in the groups: "the requester or members of finance".
func DescribeMembers(groups []GroupName) string {
	var parts []string
	if slices.ContainsFunc(groups, GroupName.IsPersonal) {
		parts = append(parts, "the requester")
	}
	if named := NamedGroups(groups); len(named) > 0 {
		parts = append(parts, "members of "+JoinGroups(named))
	}
	return strings.Join(parts, " or ")
}

// NamedGroups leaves out personal groups.
func NamedGroups(groups []GroupName) []GroupName {
	return slices.DeleteFunc(slices.Clone(groups), GroupName.IsPersonal)
}
