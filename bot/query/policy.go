package query

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// ActivePolicy shows the policy in force: its file to oversight, and to others the parts that are their business.
func (r *Reader) ActivePolicy(ctx context.Context, viewer policy.Account) (card.Card, error) {
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	if len(who.Groups) == 0 {
		return card.Card{}, snap.Access.NotFound(who)
	}
	revision, err := r.Store.RevisionOf(ctx, snap.Edition)
	if err != nil || snap.Access.Oversees(who) {
		return card.WholePolicy(revision), err
	}
	parts, err := snap.Policy.PurviewOf(who.Groups).Parts()
	shown := card.PolicyParts(revision, parts)
	if snap.Access.MayMissSome(who) {
		shown = shown.Incomplete()
	}
	return shown, err
}
