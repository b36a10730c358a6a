package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// GrantLost is why a proposal that a grant covered goes back to review.
const GrantLost = "The grant that allowed it no longer covers it."

// withOpenGrant judges a new proposal again, if an open grant can take the place of its review.
func (j *Judgement) withOpenGrant(tx *Tx, situation policy.Situation, review policy.Verdict) policy.Verdict {
	if tx.Step > 0 {
		return review
	}
	for _, grant := range j.grantsFor(tx, review) {
		if !grant.OpenAt(tx.Now, tx.Tally(store.GrantUses(grant.ID))) {
			continue
		}
		giver := j.giverOf(tx, grant, review)
		if tx.Err == nil && giver.LookupErr == nil && hasLeft(giver, grant, review) {
			tx.Add(grant.End(store.Entry{At: tx.Now, Codes: []string{string(policy.NoAuthority)}}))
		}
		if j.approvesAlone(giver, review) {
			situation.Grant = policy.Granted{ID: grant.ID, Name: grant.Name, By: giver.Who, ByName: giver.Name}
			return j.verdict(tx, situation, nil)
		}
	}
	return review
}

// hasLeft reports whether the giver is no longer in the group for which they opened the grant. Only the groups
// of the review's seats have been looked up.
func hasLeft(giver Authority, grant store.Grant, review policy.Verdict) bool {
	return slices.Contains(review.Seats, grant.Role) && !slices.Contains(giver.Groups, grant.Role)
}

// withOwnGrant judges a stored proposal again, if the grant that covered it still does. That grant may have run out
// since. If its giver's authority cannot be known, the transaction fails.
func (j *Judgement) withOwnGrant(tx *Tx, situation policy.Situation, review policy.Verdict) policy.Verdict {
	if tx.Verdict.Grant.ID == "" {
		return review
	}
	for _, grant := range j.grantsFor(tx, review) {
		if grant.ID != tx.Verdict.Grant.ID || grant.Ended {
			continue
		}
		giver := j.giverOf(tx, grant, review)
		if !j.approvesAlone(giver, review) {
			tx.Fail(giver.LookupErr)
			return review
		}
		situation.Grant = tx.Verdict.Grant
		return j.verdict(tx, situation, nil)
	}
	return review
}

// grantsFor returns the grants, open or not, whose bounds the proposal is within.
func (j *Judgement) grantsFor(tx *Tx, review policy.Verdict) (grants []store.Grant) {
	if tx.Err != nil || !review.OnlyTierAsks() {
		return nil
	}
	for _, scope := range j.GrantScopes() {
		if scope.Applies {
			grants = append(grants, tx.grantsIn(scope.Key)...)
		}
	}
	return slices.DeleteFunc(grants, func(grant store.Grant) bool { return !InPolicy(grant, j.drafter.policy) })
}

// InPolicy reports whether the grant's entry, and the actions that it covers, are as they were when it was opened.
func InPolicy(grant store.Grant, rules *policy.Policy) bool {
	return grant.Version == rules.Grant(grant.Name).Version
}

func (tx *Tx) grantsIn(scope policy.Digest) []store.Grant {
	grants, err := tx.View.GrantsIn(scope)
	tx.Fail(err)
	return grants
}

// giverOf has the person who opened the grant looked up, once for each judgement.
func (j *Judgement) giverOf(tx *Tx, grant store.Grant, review policy.Verdict) Authority {
	giver, known := j.givers[grant.ID]
	if !known {
		tx.PrepareFirst(func(ctx context.Context) error {
			if j.givers == nil {
				j.givers = map[policy.ID]Authority{}
			}
			j.givers[grant.ID] = j.drafter.directory.Authority(ctx, grant.Account, review.Seats).withoutBorrowed()
			return nil
		})
	}
	return giver
}

func (j *Judgement) approvesAlone(giver Authority, review policy.Verdict) bool {
	return j.drafter.policy.Panel(review, j.Intent.OnBehalfOf).Satisfied([]policy.Reviewer{giver.Reviewer})
}

// scopeKeys returns what a proposal keeps of its scopes.
func scopeKeys(scopes []policy.GrantScope) map[policy.GrantName]policy.Digest {
	if len(scopes) == 0 {
		return nil
	}
	keys := map[policy.GrantName]policy.Digest{}
	for _, scope := range scopes {
		keys[scope.Name] = scope.Key
	}
	return keys
}

// GiverIsGone reports whether the policy leaves no doubt that the grant's giver has left its group.
func GiverIsGone(grant store.Grant, rules *policy.Policy) bool {
	listed, others := rules.Panel(policy.Verdict{Seats: []policy.GroupName{grant.Role}}, "").Candidates(grant.Role)
	return !others && !slices.Contains(listed, rules.Identify(grant.Account))
}

// endGrantsInScope follows a person's rejection, edit or revocation of the proposal: each shows that what the agent
// sends needs reading.
func (tx *Tx) endGrantsInScope(code string) {
	by := tx.StoppedBy
	if by == "" {
		by = tx.Decisions[len(tx.Decisions)-1].Reviewer.Who
	}
	entry := store.Entry{At: tx.Now, By: by, Codes: []string{code, string(tx.ID)}}
	for _, scope := range tx.GrantScopes {
		for _, grant := range tx.grantsIn(scope) {
			tx.Add(grant.End(entry))
		}
	}
}

// EndGrants returns the change that ends each grant that is picked, with that code.
func EndGrants(view *store.View, now time.Time, code string, pick func(store.Grant) bool) (store.Change, error) {
	grants, err := view.Grants()
	var change store.Change
	for _, grant := range grants {
		if pick(grant) {
			change = change.And(grant.End(store.Entry{At: now, Codes: []string{code}}))
		}
	}
	return change, err
}

// DrawForSecondLook picks a share of what people have let through for oversight. Nobody can tell beforehand which.
func (a *Alerts) DrawForSecondLook(tx *Tx) {
	if tx.State == store.Approved && rand.Float64() < float64(a.policy.Sample) {
		tx.Apply(lifecycle.Sampled{}, lifecycle.Alerted{
			Channels: a.policy.Destinations(a.policy.Oversight),
			Notice:   a.cards.SecondLookAlert(tx.Proposal),
		})
	}
}

// MayRevokeGrant admits the group for which a grant was opened. Stopping is the safe direction, so nobody in it is
// excluded.
func (Access) MayRevokeGrant(who Person, grant store.Grant) bool { return who.In(grant.Role) }

// MaySeeGrant also admits oversight.
func (a Access) MaySeeGrant(who Person, grant store.Grant) bool {
	return a.MayRevokeGrant(who, grant) || a.Oversees(who)
}

// OpenGrants returns those that the person may see, the latest first.
func (v *Views) OpenGrants(ctx context.Context, who Person) (open []card.OpenGrant, _ error) {
	if len(v.cards.Policy.GrantNames()) == 0 {
		return nil, nil
	}
	grants, err := v.store.Grants(ctx)
	if err != nil {
		return nil, err
	}
	at := now(v.records.clock)
	for _, grant := range grants {
		if !v.access.MaySeeGrant(who, grant) || !grant.OpenAt(at, 0) {
			continue
		}
		uses, err := v.store.Tally(ctx, store.GrantUses(grant.ID))
		if err != nil {
			return nil, err
		}
		if !grant.OpenAt(at, uses) {
			continue
		}
		opener, err := v.store.Proposal(ctx, grant.Proposal)
		if err != nil {
			return nil, err
		}
		open = append(open, card.OpenGrant{
			Grant: grant, Label: v.cards.GrantLabel(opener), Uses: uses, MayRevoke: v.access.MayRevokeGrant(who, grant),
		})
	}
	return open, nil
}
