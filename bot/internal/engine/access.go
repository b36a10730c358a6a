package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Access says who may see or do what. For approving, overriding and pausing it asks the policy: see [policy.Panel],
// [policy.Overrides] and [policy.Policy.Pausers].
type Access struct{ policy *policy.Policy }

// ErrInNoGroup refuses someone whom the policy gives no part at all.
var ErrInNoGroup = policy.Refuse(policy.NoAuthority,
	"You are in none of the policy's groups, so there is nothing for you to see. %s shows what to add to the policy.",
	command.Line(command.WhoAmI))

// Responsible returns the groups that answer for what a proposal did: its own, or oversight if it has none.
func (a Access) Responsible(p store.Proposal) []policy.GroupName {
	if groups := policy.NamedGroups(p.Audience()); len(groups) > 0 {
		return groups
	}
	return []policy.GroupName{a.policy.Oversight}
}

// Actors returns the groups that can act on a proposal.
func (a Access) Actors(p store.Proposal) []policy.GroupName {
	groups := a.Responsible(p)
	if seat := slices.IndexFunc(p.Verdict.Seats, policy.GroupName.IsPersonal); seat >= 0 {
		groups = append(groups, p.Verdict.Seats[seat])
	}
	if a.policy.Overrides.Covers(p.Action, p.Resource) {
		groups = append(groups, a.policy.Overrides.Commanders)
	}
	return groups
}

// ActorsOnAll returns the groups that can act on any of the proposals.
func (a Access) ActorsOnAll(proposals []store.Proposal) (groups []policy.GroupName) {
	for _, p := range proposals {
		groups = append(groups, a.Actors(p)...)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// Readers returns the groups that may see a proposal.
func (a Access) Readers(p store.Proposal) []policy.GroupName {
	groups := append(a.Actors(p), a.policy.Oversight)
	if p.Overridden() {
		groups = append(groups, a.OverrideReviewers(p), a.policy.Overrides.Commanders)
	}
	return groups
}

// OverrideReviewers returns the group that closes an override: the policy's, or else the one on record.
func (a Access) OverrideReviewers(p store.Proposal) policy.GroupName {
	return cmp.Or(a.policy.Overrides.ReviewedBy, p.Override.ReviewedBy)
}

// Oversees reports whether the person is in oversight, which sees everything.
func (a Access) Oversees(who Person) bool { return who.In(a.policy.Oversight) }

// MaySee admits a proposal's readers. It also admits its editors, since an edit can take their group's seat away.
// While a loan lasts, a stand-in sees what is open for that group, and what they have decided.
func (a Access) MaySee(who Person, p store.Proposal) bool {
	isTheirs := func(d store.Decision) bool { return d.Reviewer.Who == who.Who }
	if who.Covers(p) || (len(who.Borrowed()) > 0 && slices.ContainsFunc(p.Decisions, isTheirs)) {
		return true
	}
	return who.In(a.Readers(p)...) || (len(who.Groups) > 0 && slices.Contains(p.Editors(), who.Who))
}

// VisibleTo returns the filter that keeps what someone's lists may show.
func (a Access) VisibleTo(who Person) store.Filter {
	if a.Oversees(who) {
		return store.Filter{}
	}
	return a.Concerning(who)
}

// Concerning returns the filter that keeps the proposals in which someone may have a part, oversight aside.
func (a Access) Concerning(who Person) store.Filter {
	groups := append([]policy.GroupName{}, who.Groups...) // nil would mean any group
	return store.Filter{Groups: groups, OpenGroups: who.Borrowed()}
}

// MayMissSome reports whether the person might see more if all their groups were known.
func (a Access) MayMissSome(who Person) bool { return who.LookupErr != nil && !a.Oversees(who) }

// NotFound returns the error for something that the person is not known to be allowed to see.
func (a Access) NotFound(who Person) error {
	if a.MayMissSome(who) {
		return fmt.Errorf("%w: %w", bot.ErrPlatformAway, who.LookupErr)
	}
	return bot.ErrNotFound
}

// FollowsOverride reports whether an override's open review belongs in the person's inbox.
func (a Access) FollowsOverride(who Person, p store.Proposal) bool {
	return who.In(a.Readers(p)...)
}

// Panel returns the rules on who may approve, reject, edit or escalate a proposal.
func (a Access) Panel(p store.Proposal, requester policy.Principal) policy.Panel {
	return lifecycle.Panel(a.policy, p, requester)
}

// MayApprove reports whether the person's approval would count now.
func (a Access) MayApprove(who Person, p store.Proposal, now time.Time) bool {
	return !lifecycle.ExpiredBy(p, now) && a.CheckPress(who, card.Approve, []store.Proposal{p}, nil) == nil
}

// CheckResponsible admits those who may undo or mark a proposal.
func (a Access) CheckResponsible(who Person, p store.Proposal) *policy.Refusal {
	if groups := a.Responsible(p); !who.In(groups...) {
		return noAuthority(who, "Only members of %s can do that.", policy.JoinGroups(groups))
	}
	return nil
}

// ResponsibleAs returns the group through which [Access.CheckResponsible] has admitted the person.
func (a Access) ResponsibleAs(who Person, p store.Proposal) policy.GroupName {
	groups := a.Responsible(p)
	return groups[slices.IndexFunc(groups, func(group policy.GroupName) bool { return who.In(group) })]
}

// CheckSettle admits those who are responsible for a proposal and did not ask for it.
func (a Access) CheckSettle(who Person, p store.Proposal) *policy.Refusal {
	if refusal := a.CheckResponsible(who, p); refusal != nil {
		return refusal
	}
	intent, _ := p.Thaw()
	if a.Panel(p, intent.OnBehalfOf).IsRequester(who.Who) {
		return policy.Refuse(policy.IsMaker, "You asked for this, so someone else must settle it.")
	}
	return nil
}

// CheckRevoke admits a proposal's owners and reviewers, and commanders if it was overridden. Stopping is the safe
// direction, so its makers are not excluded.
func (a Access) CheckRevoke(who Person, p store.Proposal) *policy.Refusal {
	if who.In(p.Audience()...) || who.Covers(p) || (p.Overridden() && who.In(a.policy.Overrides.Commanders)) {
		return nil
	}
	return noAuthority(who,
		"Only its owners and reviewers can revoke this. To hold it, a commander or oversight can pause its action.")
}

// IndependentOfCommander reports whether someone is provably not the commander who overrode the proposal.
func (a Access) IndependentOfCommander(who Person, p store.Proposal) bool {
	return a.policy.Independent(who.Who, p.Approvals()[0].Reviewer.Who, p.Override.Accounts)
}

// CheckCloseOverride admits an override's reviewers, other than the commander who gave it.
func (a Access) CheckCloseOverride(who Person, p store.Proposal) *policy.Refusal {
	reviewers := a.OverrideReviewers(p)
	switch {
	case !a.IndependentOfCommander(who, p):
		return policy.Refuse(policy.IsMaker,
			"You gave this override, or your account may belong to the person who did. "+
				"Ask someone else from %s to close it.", reviewers)
	case !who.In(reviewers):
		return noAuthority(who, "Only members of %s can close this review. Ask one of them.", reviewers)
	}
	return nil
}

// CheckSecondLook admits a member of oversight who provably took no part in the proposal.
func (a Access) CheckSecondLook(who Person, p store.Proposal) *policy.Refusal {
	if !a.Oversees(who) {
		return noAuthority(who, "Only members of oversight can close a second look. Ask one of them.")
	}
	mayBeApprover := slices.ContainsFunc(p.Approvals(), func(d store.Decision) bool {
		return !a.policy.Independent(who.Who, d.Reviewer.Who, []policy.Account{d.Account})
	})
	makers := append(p.Editors(), p.Requester(), p.Verdict.Grant.By)
	for _, approval := range p.Approvals() {
		makers = append(makers, approval.Loan().Lender)
	}
	mayBeMaker := slices.ContainsFunc(makers, func(maker policy.Principal) bool {
		return maker != "" && !a.policy.Independent(who.Who, maker, nil)
	})
	if mayBeApprover || mayBeMaker {
		return policy.Refuse(policy.IsMaker, "You took part in this, or your account may belong to someone who did. "+
			"Ask someone else from %s to close it.", a.policy.Oversight)
	}
	return nil
}

// PauseOrResumeGroups returns the groups that may give the command, which is to pause or to resume.
func (a Access) PauseOrResumeGroups(name command.Name) []policy.GroupName {
	if name == command.Resume {
		return a.policy.Resumers()
	}
	return a.policy.Pausers()
}

// CheckPauseOrResume admits the members of those groups.
func (a Access) CheckPauseOrResume(who Person, name command.Name) *policy.Refusal {
	groups := a.PauseOrResumeGroups(name)
	switch {
	case who.In(groups...):
		return nil
	case len(a.policy.Pausers()) > 0:
		return noAuthority(who, "Only members of %s can pause and resume. Ask one of them.", policy.JoinGroups(groups))
	case name == command.Pause:
		return policy.Refuse(policy.NoAuthority,
			"The policy names nobody who may pause. Give it oversight.group or overrides.commanders.")
	default:
		return noAuthority(who,
			"Only members of the policy's groups can resume. Whoever runs the server can also run: countersign resume")
	}
}

// CheckClear admits the owners of a resource to clear its cool-down.
func (a Access) CheckClear(who Person, resource string) *policy.Refusal {
	if !who.In(a.policy.OwnerOf(resource)) {
		return noAuthority(who, "Only the owners of a resource can clear its cool-down.")
	}
	return nil
}

// CheckMember admits anyone who is in some group or stands in for a member, as for signing in and for lists.
func (Access) CheckMember(who Person) *policy.Refusal {
	if len(who.Groups) == 0 && len(who.Borrowed()) == 0 {
		return who.Explain(ErrInNoGroup)
	}
	return nil
}

func noAuthority(who Person, format string, args ...any) *policy.Refusal {
	return who.Explain(policy.Refuse(policy.NoAuthority, format, args...))
}
