package delivery

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const maxMentions = 20

// deliverReminder words the reminder as it leaves, so that it is not sent for what has been decided since.
func (d *Deliverer) deliverReminder(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	task.Snapshot = nil // it may be old
	about, err := subjectOf(ctx, snap, task)
	if err != nil {
		return err
	}
	var reminder card.Card
	p, waiting := about.firstWaiting()
	if intent, err := p.Thaw(); err == nil && waiting && !lifecycle.ExpiredBy(p, snap.Now()) {
		reminder = about.reminder(snap.Cards, task.Job)
		reminder.Mentions = mentions(ctx, snap, p, intent.OnBehalfOf, task.Channel)
	}
	return d.postOnce(ctx, snap, task, reminder, nil)
}

func (s subject) reminder(cards card.Builder, job store.Job) card.Card {
	if s.shared == nil {
		return cards.Reminder(s.proposals[0], job)
	}
	return cards.SharedReminder(*s.shared, s.proposals, job)
}

// mentions returns the accounts of the channel's own people who could approve the proposal right now.
func mentions(
	ctx context.Context, snap *engine.Snapshot, p store.Proposal, requester policy.Principal, channel policy.Channel,
) (userIDs []string) {
	panel := snap.Access.Panel(p, requester)
	var groupsHere []policy.GroupName
	for _, group := range panel.Eligible(panel.Due(p.Seated())...) {
		if channels := snap.Policy.Channels(group); len(channels) > 0 && channels[0] == channel {
			groupsHere = append(groupsHere, group)
		}
	}

	awaited, _ := panel.Awaited(p.Seated())
	for _, who := range awaited {
		for _, account := range snap.Policy.Accounts(who) {
			if account.Platform != channel.Platform() || len(userIDs) == maxMentions {
				continue
			}
			if len(snap.Directory.Authority(ctx, account, groupsHere).Groups) > 0 {
				userIDs = append(userIDs, account.ID)
			}
		}
	}
	return userIDs
}
