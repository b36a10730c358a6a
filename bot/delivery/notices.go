package delivery

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

func (d *Deliverer) deliverNotice(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	notice := snap.Cards.Notice(task.Job)
	if d.Retention > 0 && task.Proposal != "" && d.Clock.Since(task.CreatedAt) > d.Retention {
		// A notice may quote its proposal, so it is dropped once that has been erased.
		p, err := d.Store.Proposal(ctx, task.Proposal)
		if err != nil {
			return err
		}
		if p.Erased() {
			notice = card.Card{}
		}
	}
	return d.postOnce(ctx, snap, task, notice, nil)
}

// postOnce posts a message that is never updated, unless it is empty. It then finishes the job, along with
// whatever follows from it.
func (d *Deliverer) postOnce(
	ctx context.Context, snap *engine.Snapshot, task *outbox.Task, message card.Card, then func(*engine.Tx),
) error {
	if chat := d.Chats[task.Channel.Platform()]; chat != nil && message.Key != "" {
		messageID, err := findEarlierPost(ctx, chat, task, message.Key)
		if err == nil && messageID == "" {
			_, err = post(ctx, snap, chat, task, message)
		}
		if err != nil {
			return pauseIfThrottled(err)
		}
	}
	// The message is out, whichever policy is in force by now.
	return snap.Records.UnderAnyPolicy().Transact(context.WithoutCancel(ctx), store.Needs{}, func(tx *engine.Tx) {
		tx.Finish(task.ID)
		if then != nil {
			then(tx)
		}
	})
}
