package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// lookupTimeout leaves time to write the decision within [bot.AnswerWithin].
const lookupTimeout = 1500 * time.Millisecond

// Directory finds out who is behind an account, and which groups they are in at this moment.
type Directory struct {
	policy *policy.Policy
	chats  map[policy.Platform]bot.Chat
	store  *store.Store
	behind func() bool
	clock  clockwork.Clock
	log    *slog.Logger
}

// Viewer looks up someone in all of the policy's groups.
func (d *Directory) Viewer(ctx context.Context, account policy.Account) Person {
	return d.InAllGroups(ctx, account, false)
}

// InAllGroups is [Directory.Viewer] for someone who may be an outsider.
func (d *Directory) InAllGroups(ctx context.Context, account policy.Account, outsider bool) Person {
	return d.Person(ctx, account, outsider, d.policy.GroupsToCheck(d.policy.Identify(account)))
}

// Person looks up which of the groups someone is in. An outsider is in none.
func (d *Directory) Person(
	ctx context.Context, account policy.Account, outsider bool, among []policy.GroupName,
) Person {
	who := Person{Account: account}
	switch {
	case d.behind(): // the policy in force may have removed them
		who.Who = d.policy.Identify(account)
		who.LookupErr = errBehind
	case outsider:
		profiles := map[policy.Platform]policy.Profile{account.Platform: {Standing: policy.Outsider}}
		who.Reviewer, who.Refusal = d.policy.Reviewer(d.policy.Identify(account), profiles, nil)
	default:
		who.Authority = d.Authority(ctx, account, among)
		if who.LookupErr != nil {
			d.log.Warn("a look-up failed", "error", who.LookupErr)
		}
	}
	return who
}

// Authority finds out which of the groups the person behind the account is in, and their loans of seats in them.
func (d *Directory) Authority(ctx context.Context, via policy.Account, among []policy.GroupName) Authority {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found := d.ownAuthority(ctx, via, among)
	if !found.vouched || !d.policy.HasStandIns() {
		return found
	}
	absences, err := d.Absences(ctx)
	if err != nil { // an unknown loan may bar them from their own seat
		return Authority{Reviewer: policy.Reviewer{Who: found.Who, Name: found.Name}, LookupErr: err}
	}
	found.Loans, err = d.loansOf(ctx, found.Reviewer, absences, among)
	found.LookupErr = errors.Join(found.LookupErr, err)
	return found
}

// ownAuthority asks the platforms which of the groups the person behind the account is in.
func (d *Directory) ownAuthority(ctx context.Context, via policy.Account, among []policy.GroupName) Authority {
	who := d.policy.Identify(via)
	accounts := d.accountsOf(who, via)
	known := map[policy.Platform]policy.Profile{}
	disowned := map[policy.Platform]policy.Profile{}
	var found Authority
	for _, account := range accounts {
		// The console vouches for a listed person by itself, so that a chat outage does not lock them out.
		mustVouch := account == via || !d.policy.Listed(who)
		linked := d.policy.LinkedGroups(who, account.Platform, among)
		if !mustVouch && len(linked) == 0 && via.Platform != policy.Console {
			continue
		}

		profile, err := d.profile(ctx, account, nil)
		switch {
		case err != nil && mustVouch:
			return Authority{Reviewer: policy.Reviewer{Who: who, Name: d.policy.Name(who)}, LookupErr: err}
		case err != nil && len(linked) > 0:
			found.LookupErr = errors.Join(found.LookupErr, err)
		case err != nil:
		case mustVouch || isKnown(profile.Standing):
			// Groups are asked for separately, so that a failure still leaves those that list the person by name.
			profile.Groups, err = d.linkedGroupsOf(ctx, account, linked)
			found.LookupErr = errors.Join(found.LookupErr, err)
			known[account.Platform] = profile
		default:
			disowned[account.Platform] = profile
		}
	}
	if len(disowned) == len(accounts) { // not even the console vouches for someone whom no platform knows
		known = disowned
	}
	found.Reviewer, found.Refusal = d.policy.Reviewer(who, known, among)
	found.vouched = found.Refusal == nil
	return found
}

func isKnown(standing policy.Standing) bool {
	return standing == policy.Member || standing == policy.Guest || standing == policy.Deactivated
}

// accountsOf lists someone's chat accounts, starting with the one that they used.
func (d *Directory) accountsOf(who policy.Principal, via policy.Account) []policy.Account {
	var accounts []policy.Account
	if via.Platform != policy.Console {
		accounts = append(accounts, via)
	}
	for _, account := range d.policy.Accounts(who) {
		if account != via && (d.chats[account.Platform] != nil || !d.policy.Listed(who)) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// linkedGroupsOf returns those of the platform's groups that the account is in.
func (d *Directory) linkedGroupsOf(ctx context.Context, account policy.Account, groupIDs []string) ([]string, error) {
	if len(groupIDs) == 0 {
		return nil, nil
	}
	profile, err := d.profile(ctx, account, groupIDs)
	if err != nil {
		return nil, err
	}
	return profile.Groups, nil
}

func (d *Directory) profile(ctx context.Context, account policy.Account, groupIDs []string) (policy.Profile, error) {
	chat := d.chats[account.Platform]
	if chat == nil {
		return policy.Profile{Standing: policy.Nobody}, nil
	}
	profile, err := chat.Profile(ctx, account.ID, groupIDs)
	if err != nil {
		return profile, fmt.Errorf("ask %s about %s: %w", account.Platform.Title(), account.ID, err)
	}
	return profile, nil
}

// Approvers holds the authority of each person whose approval counts, by the index of their decision.
type Approvers map[int]Authority

// Approvers looks up all of a proposal's approvers at once.
func (d *Directory) Approvers(ctx context.Context, p store.Proposal) Approvers {
	groups := lifecycle.Panel(d.policy, p, "").Eligible(p.Verdict.Seats...)
	if p.Overridden() {
		groups = []policy.GroupName{d.policy.Overrides.Commanders}
	}

	found := make([]Authority, len(p.Decisions))
	var lookups sync.WaitGroup
	for i, decision := range p.Decisions {
		if p.Counts(decision) {
			lookups.Go(func() { found[i] = d.Authority(ctx, decision.Account, groups) })
		}
	}
	lookups.Wait()

	approvers := Approvers{}
	for i, decision := range p.Decisions {
		if p.Counts(decision) {
			approvers[i] = found[i]
		}
	}
	return approvers
}

// Requester checks an agent's claim to act for someone.
func (d *Directory) Requester(ctx context.Context, agent policy.AgentName, claim string) (policy.Principal, error) {
	who, err := d.policy.Requester(agent, claim)
	if err != nil || who == "" {
		return "", err
	}
	groups := d.policy.ActsForGroups(agent)
	listed, _ := d.policy.Reviewer(who, nil, groups)
	if d.policy.Listed(who) && d.policy.CheckRequester(agent, listed) == nil {
		return who, nil
	}

	found := d.Authority(ctx, policy.Account{Platform: policy.Console, ID: string(who)}, groups)
	switch {
	case found.LookupErr != nil:
		return "", fmt.Errorf("%w: %w", bot.ErrPlatformAway, found.LookupErr)
	case found.Refusal != nil && found.Refusal.Ground == policy.NoSuchAccount:
		return "", policy.ErrNamesNobody
	}
	return who, d.policy.CheckRequester(agent, found.Reviewer)
}
