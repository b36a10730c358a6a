package engine

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// The grounds for a refusal that do not come from the policy.
const (
	ForeignClick   policy.Ground = "foreign_click"
	TooLate        policy.Ground = "too_late"
	LookupFailed   policy.Ground = "lookup_failed"
	NoSuchProposal policy.Ground = "no_such_proposal"
	Incomplete     policy.Ground = "incomplete"
	NotApplicable  policy.Ground = "not_applicable"
)

// Authority is what could be found out about someone.
type Authority struct {
	policy.Reviewer
	// Refusal is set for an account that can never decide.
	Refusal *policy.Refusal
	// LookupErr is set if a platform could not be asked. The groups that were found are certain, but there may be more.
	LookupErr error
	// vouched is set once it is known that the account may decide.
	vouched bool
}

// Person is whoever clicked, gave a command or opened a page, with the authority that they were found to hold.
type Person struct {
	Account policy.Account
	Authority
}

// In reports whether the person is known to be in any of the groups.
func (who Person) In(groups ...policy.GroupName) bool {
	return slices.ContainsFunc(groups, func(group policy.GroupName) bool { return slices.Contains(who.Groups, group) })
}

// Covers reports whether the person stands in for a member of a group that an open proposal concerns.
func (who Person) Covers(p store.Proposal) bool {
	concerned := func(group policy.GroupName) bool { return slices.Contains(p.Audience(), group) }
	return !p.Done() && slices.ContainsFunc(who.Borrowed(), concerned)
}

const uncheckedAuthority = "Your authority could not be checked just now, so nothing was done. Try again in a moment"

// Explain replaces a refusal for want of authority by its real cause, if the platform would not vouch for the
// person or could not be asked.
func (who Person) Explain(refusal *policy.Refusal) *policy.Refusal {
	switch {
	case refusal == nil:
		return nil
	case who.Refusal != nil:
		return who.Refusal
	case who.LookupErr == nil, refusal.Ground == policy.IsMaker, refusal.Ground == policy.AlreadyApproved:
		return refusal // no further group would change it
	case who.Account.Platform == policy.Console:
		return policy.Refuse(LookupFailed, uncheckedAuthority+".")
	default:
		return policy.Refuse(LookupFailed, uncheckedAuthority+", or use the console.")
	}
}

// Decision returns the record of what the person decides about the transaction's proposal.
func (who Person) Decision(kind store.DecisionKind, role policy.GroupName, tx *Tx) store.Decision {
	return store.Decision{
		Kind: kind, Reviewer: who.Reviewer, Account: who.Account, Role: role, Digest: tx.Digest, At: tx.Now,
	}
}

// Refused returns the event that audits a refusal of the person.
func (who Person) Refused(refusal *policy.Refusal) lifecycle.Refused {
	return lifecycle.Refused{By: who.Who, Account: who.Account, Ground: refusal.Ground}
}

// Refuse audits a refusal that concerns no proposal, and returns the answer for the person.
func (r Records) Refuse(ctx context.Context, who Person, refusal *policy.Refusal) (bot.Answer, error) {
	return RefusedAnswer(refusal), r.Audit(ctx, who.Refused(refusal).Entry())
}

// RefusedAnswer tells a person of a refusal.
func RefusedAnswer(refusal *policy.Refusal) bot.Answer {
	return bot.Answer{Kind: bot.Refused, Text: card.Visible(refusal.Text)}
}
