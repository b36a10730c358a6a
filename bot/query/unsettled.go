package query

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// addSettle lists what has happened and still needs a person. Nothing leaves this list until it is dealt with.
func (r inboxReader) addSettle(ctx context.Context, inbox *bot.Inbox) error {
	pauses, reviews, err := r.snap.Views.Notices(ctx, r.who)
	if err != nil {
		return err
	}
	for _, pause := range pauses {
		inbox.Pauses = append(inbox.Pauses, r.snap.Pages.PauseNotice(pause))
	}

	var own, others []card.InboxEntry
	add := func(entry card.InboxEntry, refusal *policy.Refusal) {
		if refusal == nil {
			own = append(own, entry)
		} else {
			others = append(others, entry)
		}
	}
	filter := r.snap.Access.VisibleTo(r.who)
	filter.Unsettled = true
	outcomes := 0
	for p, err := range r.store.Newest(ctx, filter, maxCounted) {
		if err != nil {
			return err
		}
		outcomes++
		refusal := r.checkSettle(p)
		add(r.snap.Pages.UnsettledEntry(p, refusal, r.snap.Now()), refusal)
	}
	secondLooks := 0
	for _, p := range reviews {
		if p.Drawn() {
			secondLooks++
		}
		refusal := r.checkClose(p)
		add(r.snap.Pages.ReviewEntry(p, refusal, r.snap.Now()), refusal)
	}

	more := outcomes == maxCounted || secondLooks == engine.MaxSecondLooksShown
	inbox.Settle = bot.InboxList{
		Entries: slices.Concat(own, others),
		Count:   bot.Count{N: len(own) + len(others), More: more},
	}
	inbox.Owed.N += len(own)
	inbox.Owed.More = inbox.Owed.More || (more && len(own) > 0)
	return nil
}

func (r inboxReader) checkSettle(p store.Proposal) *policy.Refusal {
	if p.State == store.Contradictory {
		return r.snap.Access.CheckResponsible(r.who, p)
	}
	return r.snap.Access.CheckSettle(r.who, p)
}

func (r inboxReader) checkClose(p store.Proposal) *policy.Refusal {
	if p.Drawn() {
		return r.snap.Access.CheckSecondLook(r.who, p)
	}
	return r.snap.Access.CheckCloseOverride(r.who, p)
}
