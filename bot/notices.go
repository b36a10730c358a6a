package bot

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// summaryLinger lets the cards of one flood expire together before they are summed up.
	summaryLinger = 2 * time.Minute
	maxMentions   = 20
)

func (c courier) deliverNotice(ctx context.Context, task *outbox.Task) error {
	notice := c.cards.Notice(task.Job)
	if c.Retention > 0 && task.Proposal != "" && c.Clock.Since(task.CreatedAt) > c.Retention {
		// It may quote the proposal. While that is kept, as for an open review, someone still needs to hear of it.
		if p, err := c.Store.Proposal(ctx, task.Proposal); err != nil {
			return err
		} else if p.Erased() {
			notice = card.Card{}
		}
	}
	return c.postOnce(ctx, task, notice, nil)
}

// postOnce posts a message that is never updated, and finishes its job along with whatever follows from it.
func (c courier) postOnce(ctx context.Context, task *outbox.Task, message card.Card, then func(*edit)) error {
	if chat := c.Chats[task.Channel.Platform()]; chat != nil && message.Key != "" {
		messageID, err := c.findEarlierPost(ctx, chat, task, message.Key)
		if err == nil && messageID == "" {
			_, err = c.post(ctx, chat, task, message)
		}
		if err != nil {
			return paused(err)
		}
	}
	// The message is out, whichever policy is in force by now.
	return c.Config.Store.Write(context.WithoutCancel(ctx), store.Needs{}, func(view *store.View) (store.Change, error) {
		e := &edit{view: view, now: c.now()}
		if e.finish(task.ID); then != nil {
			then(e)
		}
		return e.change, e.err
	})
}

// deliverReminder words the reminder as it leaves, so that it is not sent for what has been decided since.
func (c courier) deliverReminder(ctx context.Context, task *outbox.Task) error {
	p, err := c.load(ctx, task.Proposal)
	if err != nil {
		return err
	}
	var reminder card.Card
	if intent, err := p.Thaw(); err == nil && p.State == store.Pending {
		reminder = c.cards.Reminder(p, task.Job)
		reminder.Mentions = c.mentions(ctx, p, intent, task.Channel)
	}
	return c.postOnce(ctx, task, reminder, nil)
}

// mentions returns the accounts of the channel's own people who could approve the proposal right now.
func (c courier) mentions(ctx context.Context, p store.Proposal, intent policy.Intent, channel policy.Channel) (userIDs []string) {
	panel := c.cards.Panel(p, intent.OnBehalfOf)
	awaited, _ := panel.Awaited(p.Seated())
	var here []policy.GroupName
	for _, group := range panel.Eligible(panel.Due(p.Seated())...) {
		if channels := c.Policy.Channels(group); len(channels) > 0 && channels[0] == channel {
			here = append(here, group)
		}
	}
	for _, who := range awaited {
		for _, account := range c.Policy.Accounts(who) {
			if account.Platform == channel.Platform() && len(userIDs) < maxMentions && len(c.directory.authority(ctx, account, here).Groups) > 0 {
				userIDs = append(userIDs, account.ID)
			}
		}
	}
	return userIDs
}

func unpostedKey(channel policy.Channel) store.TallyKey {
	return store.NewTallyKey("expired-unposted", string(channel))
}

// countUnposted notes one more card that expired before it could be posted. The first calls for a summary.
func (e *edit) countUnposted(channel policy.Channel) {
	if e.tally(unpostedKey(channel)) == 0 {
		e.queueSummary(channel)
	}
	e.add(unpostedKey(channel), 1)
}

func (e *edit) queueSummary(channel policy.Channel) {
	e.change.Jobs = append(e.change.Jobs, store.Job{Kind: store.PostSummary, Channel: channel, CreatedAt: e.now, NotBefore: e.now.Add(summaryLinger)})
}

func (c courier) deliverSummary(ctx context.Context, task *outbox.Task) error {
	key := unpostedKey(task.Channel)
	count, err := c.Store.Tally(ctx, key)
	if err != nil {
		return err
	}
	job := task.Job
	job.Notice = store.Notice{
		Title: fmt.Sprintf("%s expired before reaching this channel", english.Plural(count, "proposal", "")),
		Text:  "Their cards could not be posted in time, because too many were waiting or the channel could not be reached. None of them ran. The console lists them.",
	}
	return c.postOnce(ctx, task, c.cards.Notice(job), func(e *edit) {
		if e.tally(key) > count {
			e.queueSummary(task.Channel)
		}
		e.add(key, -count)
	})
}
