package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Awaited returns the people whom to tell that the proposal waits for those groups: their listed members, their
// stand-ins and any others, if their approval would count now and they are not away. The platform must vouch for them.
func (d *Directory) Awaited(
	ctx context.Context, p store.Proposal, groups []policy.GroupName, on policy.Platform, others ...policy.Principal,
) ([]policy.Account, error) {
	absences, err := d.Absences(ctx)
	if err != nil {
		return nil, err
	}
	panel := lifecycle.Panel(d.policy, p, p.Requester())
	isAsked := func(group policy.GroupName) bool { return slices.Contains(groups, group) }
	var people []policy.Principal
	for _, group := range groups {
		listed, _ := panel.Candidates(group)
		people = append(people, listed...)
	}
	for _, absence := range absences {
		if slices.ContainsFunc(absence.Lent, isAsked) {
			people = append(people, absence.StandIn)
		}
	}
	var accounts []policy.Account
	for _, who := range append(people, others...) {
		account, found := d.policy.AccountOn(on, who)
		if found && !d.IsAway(who, absences) && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}

	var awaited []policy.Account
	for i, found := range d.authorities(ctx, accounts, panel.Eligible(p.Verdict.Seats...)) {
		approver, _, refusal := panel.Approve(p.Seated(), found.Reviewer)
		if refusal == nil && slices.ContainsFunc(slices.Concat(approver.Groups, approver.Borrowed()), isAsked) {
			awaited = append(awaited, accounts[i])
		}
	}
	return awaited, nil
}

// IncludesExcused reports whether a group has, or may have, a member who must not be asked about the proposal: a
// maker, or someone who is away.
func (d *Directory) IncludesExcused(ctx context.Context, p store.Proposal, group policy.GroupName) (bool, error) {
	absences, err := d.Absences(ctx)
	if err != nil {
		return false, err
	}
	excused := slices.Clone(p.Verdict.Editors)
	if requester := p.Requester(); requester != "" && !p.Verdict.SelfReview {
		excused = append(excused, requester)
	}
	for _, absence := range absences {
		excused = append(excused, absence.Who)
	}
	accounts := make([]policy.Account, len(excused))
	for i, who := range excused {
		accounts[i] = policy.Account{Platform: policy.Console, ID: string(who)}
	}
	mayBeMember := func(found Authority) bool { return len(found.Groups) > 0 || found.LookupErr != nil }
	return slices.ContainsFunc(d.authorities(ctx, accounts, []policy.GroupName{group}), mayBeMember), nil
}

// authorities looks up several accounts at once.
func (d *Directory) authorities(ctx context.Context, accounts []policy.Account, among []policy.GroupName) []Authority {
	found := make([]Authority, len(accounts))
	var lookups sync.WaitGroup
	for i, account := range accounts {
		lookups.Go(func() { found[i] = d.Authority(ctx, account, among) })
	}
	lookups.Wait()
	return found
}
