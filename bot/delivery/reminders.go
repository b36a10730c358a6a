package delivery

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

// deliverReminder words the reminder as it leaves, so that it is not sent for what has been decided since.
func (d *Deliverer) deliverReminder(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	task.Snapshot = nil // it may be old
	about, err := subjectOf(ctx, snap, task)
	if err != nil {
		return err
	}
	var reminder card.Card
	p, waiting := about.firstWaiting()
	if _, err := p.Thaw(); err == nil && waiting && !lifecycle.ExpiredBy(p, snap.Now()) {
		reminder = about.reminder(snap.Cards, task.Job)
		awaited, err := snap.Directory.Awaited(ctx, p, groupsDueIn(snap, p, task.Channel), task.Channel.Platform())
		if err != nil {
			return err
		}
		reminder.Mentions = userIDs(awaited)
	}
	return d.postOnce(ctx, snap, task, reminder, nil)
}

func (s subject) reminder(cards card.Builder, job store.Job) card.Card {
	if s.shared == nil {
		return cards.Reminder(s.proposals[0], job)
	}
	return cards.SharedReminder(*s.shared, s.proposals, job)
}
