package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Absences returns who is away now.
func (d *Directory) Absences(ctx context.Context) ([]store.Absence, error) {
	return d.store.Absences(ctx, now(d.clock))
}

// IsAway reports whether one of the absences is that person's.
func (d *Directory) IsAway(who policy.Principal, absences []store.Absence) bool {
	isTheirs := func(absence store.Absence) bool { return d.policy.Resolve(absence.Who) == who }
	return slices.ContainsFunc(absences, isTheirs)
}

// loansOf returns the loans in force that someone has given or been given in those groups. The lender must be a
// member in their own right at this moment, so a loan cannot be passed on.
func (d *Directory) loansOf(
	ctx context.Context, who policy.Reviewer, absences []store.Absence, among []policy.GroupName,
) (loans []policy.Loan, lookupErr error) {
	for _, absence := range absences {
		groups := d.policy.Lendable(d.policy.Resolve(absence.Who), absence.StandIn, absence.Lent)
		groups = slices.DeleteFunc(groups, func(group policy.GroupName) bool { return !slices.Contains(among, group) })
		var lender policy.Reviewer
		switch {
		case len(groups) == 0:
			continue
		case who.Who == d.policy.Resolve(absence.Who):
			lender = who
		case who.Who == absence.StandIn:
			found := d.ownAuthority(ctx, absence.Account, groups)
			lender = found.Reviewer
			lookupErr = errors.Join(lookupErr, found.LookupErr)
		}
		for _, group := range groups {
			if slices.Contains(lender.Groups, group) {
				loan := policy.Loan{Group: group, Lender: lender.Who, StandIn: absence.StandIn, LenderName: lender.Name}
				loans = append(loans, loan)
			}
		}
	}
	return loans, lookupErr
}

// withoutBorrowed returns the authority without the seats that are only on loan to the person.
func (a Authority) withoutBorrowed() Authority {
	a.Loans = slices.DeleteFunc(slices.Clone(a.Loans), func(loan policy.Loan) bool { return loan.StandIn == a.Who })
	return a
}

// EndLoans returns the change that ends each loan which the policy does not allow. The lender stays away, and a
// later policy does not bring the loan back.
func EndLoans(view *store.View, now time.Time, rules *policy.Policy) (store.Change, error) {
	absences, err := view.Absences(now)
	var change store.Change
	for i, absence := range absences {
		kept := rules.Lendable(rules.Resolve(absence.Who), absence.StandIn, absence.Lent)
		isKept := func(group policy.GroupName) bool { return slices.Contains(kept, group) }
		if ended := slices.DeleteFunc(slices.Clone(absence.Lent), isKept); len(ended) > 0 {
			absences[i].Lent = kept
			change.Absences = &absences
			change.Entries = append(change.Entries, loanEnded(absence, ended, now, "policy_changed"))
		}
	}
	return change, err
}

// EndAbsences returns the change that ends every absence and its loans, with that code. It needs an audit entry
// beside it.
func EndAbsences(view *store.View, now time.Time, code string) (store.Change, error) {
	absences, err := view.Absences(now)
	change := store.Change{Absences: &[]store.Absence{}}
	for _, absence := range absences {
		if len(absence.Lent) > 0 {
			change.Entries = append(change.Entries, loanEnded(absence, absence.Lent, now, code))
		}
	}
	return change, err
}

func loanEnded(absence store.Absence, groups []policy.GroupName, now time.Time, code string) store.Entry {
	return store.Entry{
		At: now, Event: store.EventLoanEnded, By: absence.Who, StandIn: absence.StandIn, Groups: groups,
		Codes: []string{code},
	}
}
