package query

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// OpenReviews lists the open overrides that the viewer may read, and for oversight the second looks.
func (r *Reader) OpenReviews(ctx context.Context, viewer policy.Account) (bot.OpenReviews, error) {
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	open := bot.OpenReviews{Oversees: snap.Access.Oversees(who), GroupsUnknown: snap.Access.MayMissSome(who)}

	overridden, err := r.Store.UnderReview(ctx)
	for _, p := range overridden {
		if who.In(snap.Access.Readers(p)...) {
			open.Overrides = append(open.Overrides, snap.Pages.ReviewNotice(p, snap.Now()))
		}
	}
	if err != nil || !open.Oversees {
		return open, err
	}

	drawn, err := snap.Views.Outlines(r.Store.AwaitingSecondLook(ctx, inboxPage+1))
	open.MoreSecondLooks = len(drawn) > inboxPage
	for _, p := range drawn[:min(len(drawn), inboxPage)] {
		open.SecondLooks = append(open.SecondLooks, snap.Pages.ReviewNotice(p, snap.Now()))
	}
	return open, err
}
