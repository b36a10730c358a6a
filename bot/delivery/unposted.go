package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Cards that expire before they could be posted get one summary between them.

// summaryDelay lets the cards of one flood expire together before they are summed up.
const summaryDelay = 2 * time.Minute

func unpostedKey(channel policy.Channel) store.TallyKey {
	return store.NewTallyKey("expired-unposted", string(channel))
}

// countUnposted notes the proposals of one more such card. The first calls for a summary.
func countUnposted(tx *engine.Tx, channel policy.Channel, proposals int) {
	if tx.Tally(unpostedKey(channel)) == 0 {
		queueSummary(tx, channel)
	}
	tx.Count(unpostedKey(channel), proposals)
}

func queueSummary(tx *engine.Tx, channel policy.Channel) {
	job := store.Job{Kind: store.PostSummary, Channel: channel, CreatedAt: tx.Now, NotBefore: tx.Now.Add(summaryDelay)}
	tx.Change.Jobs = append(tx.Change.Jobs, job)
}

func (d *Deliverer) deliverSummary(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	key := unpostedKey(task.Channel)
	count, err := d.Store.Tally(ctx, key)
	if err != nil {
		return err
	}
	job := task.Job
	job.Notice = store.Notice{
		Title: fmt.Sprintf("%s expired before reaching this channel", english.Plural(count, "proposal", "")),
		Text: "Their cards could not be posted in time, because too many were waiting or the channel could not " +
			"be reached. None of them ran. The console lists them.",
	}
	return d.postOnce(ctx, snap, task, snap.Cards.Notice(job), func(tx *engine.Tx) {
		if tx.Tally(key) > count {
			queueSummary(tx, task.Channel)
		}
		tx.Count(key, -count)
	})
}
