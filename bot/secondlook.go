package bot

import (
	"math/rand/v2"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// maxSecondLooksShown bounds a list that grows for as long as oversight leaves it.
const maxSecondLooksShown = 20

// drawLot picks a share of completed reviews for a second look. No reviewer can tell beforehand which.
func (c *core) drawLot(e *edit) {
	if e.State == store.Approved && rand.Float64() < float64(c.Policy.Sample) {
		e.apply(lifecycle.Drawn{}, lifecycle.Alerted{Channels: c.Policy.Channels(c.Policy.Oversight), Notice: c.cards.SecondLookAlert(e.Proposal)})
	}
}

// checkSecondLook refuses anyone but a member of oversight who provably had no hand in the proposal.
func (c *core) checkSecondLook(p store.Proposal, who person) *policy.Refusal {
	hadAHand := func(other policy.Principal) bool { return other != "" && !c.Policy.Independent(who.Who, other, nil) }
	approved := func(d store.Decision) bool {
		return !c.Policy.Independent(who.Who, d.Reviewer.Who, []policy.Account{d.Account})
	}
	switch {
	case !p.AwaitsSecondLook():
		return policy.Refuse(tooLate, "%s has already taken the second look.", p.SecondLook.Closure.Reviewer.Name)
	case !who.in(c.Policy.Oversight):
		return who.explain(policy.Refuse(policy.NoAuthority, "Only members of oversight can close a second look. Ask one of them."))
	case slices.ContainsFunc(p.Approvals(), approved) || slices.ContainsFunc(append(p.Editors(), p.Requester()), hadAHand):
		return policy.Refuse(policy.IsMaker, "You had a hand in this, or cannot be told apart from someone who did. Ask someone else from %s to close it.", c.Policy.Oversight)
	}
	return nil
}
