package policy

import (
	"cmp"
	"slices"
	"strings"
)

// Loan is a member's seat in one group, which a stand-in may use while the member is away.
type Loan struct {
	Group   GroupName `json:"group"`
	Lender  Principal `json:"lender"`
	StandIn Principal `json:"stand_in"`
	// LenderName is what the lender was called when the loan was looked up.
	LenderName string `json:"lender_name"`
}

func (l Loan) involves(who Principal) bool { return l.Lender == who || l.StandIn == who }

// HasStandIns reports whether any group lists a stand-in.
func (p *Policy) HasStandIns() bool {
	for _, group := range p.groups {
		if len(group.StandIns) > 0 {
			return true
		}
	}
	return false
}

// StandIns lists the people who may cover for that member in any of the groups.
func (p *Policy) StandIns(member Principal, groups []GroupName) []Principal {
	var people []Principal
	for _, name := range groups {
		people = append(people, p.groups[name].StandIns...)
	}
	return slices.DeleteFunc(slices.Compact(sorted(people)), func(who Principal) bool { return who == member })
}

// Lendable returns those of the groups in which the policy lets the member lend their seat to the stand-in.
// Only a platform can say whether they are in a linked group.
func (p *Policy) Lendable(member, standIn Principal, groups []GroupName) []GroupName {
	return slices.DeleteFunc(slices.Clone(groups), func(name GroupName) bool {
		group := p.groups[name]
		mayBeMember := slices.Contains(group.Members, member) || len(group.linked()) > 0
		return !mayBeMember || !slices.Contains(group.StandIns, standIn) || !p.Distinct(member, standIn)
	})
}

// FindPerson reads a key of `people`, an e-mail address or an account.
func (p *Policy) FindPerson(text string) Principal {
	return cmp.Or(p.emails[strings.ToLower(text)], p.Resolve(Principal(text)))
}

// FindTyped is [Policy.FindPerson] for what a person types: a key may be in any case, and may follow an @.
// It reports false unless that names exactly one listed person.
func (p *Policy) FindTyped(text string) (Principal, bool) {
	text = strings.TrimPrefix(text, "@")
	if who := p.FindPerson(text); p.Listed(who) {
		return who, true
	}
	differs := func(key Principal) bool { return !strings.EqualFold(string(key), text) }
	matches := slices.DeleteFunc(sortedKeys(p.people), differs)
	if len(matches) != 1 {
		return "", false
	}
	return matches[0], true
}

// Borrowed returns the groups in which the reviewer stands in for a member.
func (r Reviewer) Borrowed() (groups []GroupName) {
	for _, loan := range r.Loans {
		if loan.StandIn == r.Who {
			groups = append(groups, loan.Group)
		}
	}
	return groups
}

// LoanFor returns the loan by which the reviewer has that seat. It is zero if the seat is their own.
func (r Reviewer) LoanFor(seat GroupName) Loan {
	borrowed := slices.DeleteFunc(slices.Clone(r.Loans), func(loan Loan) bool { return loan.StandIn != r.Who })
	if len(borrowed) == 0 || r.in(seat) {
		return Loan{}
	}
	i := slices.IndexFunc(borrowed, func(loan Loan) bool { return loan.Group == seat })
	return borrowed[max(i, 0)] // an escalation may have opened the seat to the lender's group
}

// sharesSeatWith reports whether one of the two stands in for the other.
func (r Reviewer) sharesSeatWith(other Reviewer) bool {
	return slices.ContainsFunc(slices.Concat(r.Loans, other.Loans), func(loan Loan) bool {
		return loan.involves(r.Who) && loan.involves(other.Who)
	})
}

// refuseSharedSeat refuses a reviewer who shares a seat with one who has approved.
func (r Reviewer) refuseSharedSeat(approver Reviewer, needed string) *Refusal {
	advice := ""
	lentToApprover := func(loan Loan) bool { return loan.Lender == r.Who && loan.StandIn == approver.Who }
	if slices.ContainsFunc(r.Loans, lentToApprover) {
		advice = " The command `back` ends your loan, and any approval that rests on it stops counting."
	}
	return Refuse(AlreadyApproved,
		"%s has already approved, and you count as one person while one of you stands in for the other. "+
			"It still needs %s.%s", approver.Name, needed, advice)
}

// withLoans keeps the reviewer's loans that bear on this review, the usable ones first, and returns the groups
// whose seats those let them fill. A loan that involves a maker is of no use to the lender either.
func (p Panel) withLoans(reviewer Reviewer) (_ Reviewer, borrowed []GroupName) {
	var usable, barred []Loan
	for _, loan := range reviewer.Loans {
		switch {
		case !slices.Contains(p.Eligible(p.seats...), loan.Group):
		case p.involvesMaker(loan):
			barred = append(barred, loan)
		default:
			usable = append(usable, loan)
		}
	}
	for _, loan := range barred {
		if loan.Lender == reviewer.Who {
			isLent := func(group GroupName) bool { return group == loan.Group }
			reviewer.Groups = slices.DeleteFunc(slices.Clone(reviewer.Groups), isLent)
		}
	}
	reviewer.Loans = usable
	borrowed = reviewer.Borrowed()
	reviewer.Loans = slices.Concat(usable, barred)
	return reviewer, borrowed
}

// involvesMaker reports whether either party to the loan is, or may be, the requester or an editor.
func (p Panel) involvesMaker(loan Loan) bool {
	return slices.ContainsFunc(append([]Principal{p.requester}, p.editors...), func(maker Principal) bool {
		maker = p.policy.Resolve(maker)
		return maker != "" && (!p.policy.Distinct(maker, loan.Lender) || !p.policy.Distinct(maker, loan.StandIn))
	})
}

// whyNoSeat refuses a candidate who can fill none of the seats.
func (p Panel) whyNoSeat(candidate Reviewer) *Refusal {
	loans := p.Consider(candidate).Loans
	if i := slices.IndexFunc(loans, p.involvesMaker); i >= 0 {
		return Refuse(IsMaker, "%s stands in for %s, and one of you requested or edited this. "+
			"So someone else must decide it.", p.policy.Name(loans[i].StandIn), loans[i].LenderName)
	}
	return Refuse(NoAuthority, "Only %s can decide this.", DescribeMembers(p.Eligible(p.seats...)))
}
