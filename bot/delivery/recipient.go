package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// A lane sends noticeBurst messages at once, and then one in each noticePace, which gathers all that waits.
	noticeBurst = 3
	noticePace  = time.Minute
	maxGathered = 1000

	shortestNoticeRetry = 2 * time.Second
	longestNoticeRetry  = 2 * time.Minute
)

// recipientLane sends notices to one mailbox or notifier. It runs one job at a time, so it needs no lock.
type recipientLane struct {
	deliverer *Deliverer
	channel   policy.Channel
	pace      *rate.Limiter
	// failingSince is zero unless the last try failed.
	failingSince time.Time
	// sent holds the id of the message that each job went out in. A job stays in it, and in finished, for as long
	// as the outbox may hand it over again because another job beside it has failed.
	sent     map[store.JobID]string
	finished map[store.JobID]bool
}

// routeToRecipient gives each recipient two lanes, so that an alert does not wait behind a flood of reviews.
func (d *Deliverer) routeToRecipient(job store.Job) outbox.Route {
	name := "reviews " + string(job.Channel)
	if job.Kind == store.PostNotice {
		name = "alerts " + string(job.Channel) + " " + job.Address
	}
	lane := &recipientLane{
		deliverer: d, channel: job.Channel,
		pace: rate.NewLimiter(rate.Every(noticePace), noticeBurst),
		sent: map[store.JobID]string{}, finished: map[store.JobID]bool{},
	}
	return outbox.Route{Lane: name, Width: 1, Gather: maxGathered, Handle: d.Policies.Handle(lane.handle)}
}

func (l *recipientLane) handle(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	if lacking := 1 - l.pace.TokensAt(snap.Now()); lacking > 0 {
		return &outbox.PauseError{For: time.Duration(lacking*float64(noticePace)) + time.Millisecond}
	}
	tasks := slices.Concat([]*outbox.Task{task}, task.Gathered)
	unfinished := slices.DeleteFunc(slices.Clone(tasks), func(t *outbox.Task) bool { return l.finished[t.ID] })
	if len(unfinished) > 0 {
		if err := l.deliver(ctx, snap, unfinished); err != nil {
			return err
		}
	}
	for _, t := range tasks {
		delete(l.sent, t.ID)
		delete(l.finished, t.ID)
	}
	return nil
}

// deliver sends one message for all the jobs that still have something true to say, and drops the others.
func (l *recipientLane) deliver(ctx context.Context, snap *engine.Snapshot, tasks []*outbox.Task) error {
	notices, err := l.deliverer.wordNotices(ctx, snap, tasks)
	if err != nil {
		return l.pauseAfter(err)
	}
	var due, over []notice
	for _, n := range notices {
		if n.message == nil || l.sent[n.job.ID] != "" {
			over = append(over, n)
		} else {
			due = append(due, n)
		}
	}
	if err := l.finish(ctx, snap, over); err != nil || len(due) == 0 {
		return err
	}

	if err := l.send(ctx, snap, due); err != nil {
		return l.recordFailure(ctx, snap, due, err)
	}
	return l.finish(ctx, snap, due)
}

func (l *recipientLane) send(ctx context.Context, snap *engine.Snapshot, notices []notice) error {
	message := l.deliverer.gatherNotices(snap, notices)
	address := cmp.Or(notices[0].job.Address, snap.Policy.Address(l.channel))
	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	if err := l.deliverer.Notifiers[l.channel.Notifier()].Notify(ctx, address, message); err != nil {
		return err
	}
	l.pace.ReserveN(snap.Now(), 1)
	l.failingSince = time.Time{}
	for _, n := range notices {
		l.sent[n.job.ID] = message.ID
	}
	return nil
}

// finish takes the jobs out of the outbox, as sent or as dropped.
func (l *recipientLane) finish(ctx context.Context, snap *engine.Snapshot, notices []notice) error {
	ctx = context.WithoutCancel(ctx)
	records := snap.Records.UnderAnyPolicy() // the message is out, whichever policy is in force by now
	err := engine.InParallel(notices, func(n notice) error {
		messageID := l.sent[n.job.ID]
		var event lifecycle.CardEvent = lifecycle.NoticeDropped{Channel: l.channel, Revision: n.about.revision}
		if messageID != "" {
			event = lifecycle.NoticeSent{Channel: l.channel, MessageID: messageID}
		}
		return n.record(ctx, records, event, func(tx *engine.Tx) {
			tx.Finish(n.job.ID)
			if messageID != "" {
				tx.Put(failingFlag(l.channel).Clear())
				tx.Put(failingNotifierFlag(l.channel.Notifier()).Clear())
			}
		})
	})
	if err != nil {
		return l.pauseAfter(err)
	}
	for _, n := range notices {
		l.finished[n.job.ID] = true
	}
	return nil
}

// failingNotifierFlag is set from the one alert about a notifier until a notice gets through it again.
func failingNotifierFlag(name policy.NotifierName) store.Flag {
	return store.NewFlag("failing-notifier", string(name))
}

// recordFailure puts the cause where the agent and the operator can see it, and has the lane wait.
func (l *recipientLane) recordFailure(ctx context.Context, snap *engine.Snapshot, notices []notice, cause error) error {
	if ctx.Err() != nil {
		return cause
	}
	if l.failingSince.IsZero() {
		l.failingSince = snap.Now()
	}
	failure := lifecycle.CardFailed{
		Channel: l.channel,
		Error:   fmt.Sprintf("%s: %.300s", l.channel, card.Visible(cause.Error())),
	}
	err := engine.InParallel(notices, func(n notice) error {
		if i := store.CardIn(n.about.cards, l.channel); i < 0 || n.about.cards[i].Error == failure.Error {
			return nil
		}
		return n.record(ctx, snap.Records, failure, func(*engine.Tx) {})
	})
	if snap.Now().Sub(l.failingSince) >= reportAfter {
		err = errors.Join(err, l.report(ctx, snap, failure.Error, errors.Is(cause, bot.ErrRecipientRefused)))
	}
	// The error of a stale policy must not reach the caller, which would send again at once.
	return l.pauseAfter(errors.Join(cause, err))
}

// pauseAfter logs a failure, and returns the lane's wait. That doubles for as long as sending fails.
func (l *recipientLane) pauseAfter(cause error) error {
	pause := shortestNoticeRetry
	if !l.failingSince.IsZero() {
		pause = max(pause, min(l.deliverer.Clock.Since(l.failingSince), longestNoticeRetry))
	}
	if throttled, ok := errors.AsType[*bot.ThrottledError](cause); ok {
		pause = max(pause, throttled.RetryAfter)
	}
	l.deliverer.Log.Warn("a notice will be tried again",
		"to", l.channel, "in", pause.Round(time.Second), "error", cause)
	return &outbox.PauseError{For: pause}
}

// report tells oversight once of a notifier or a mailbox that keeps failing. The alert never goes the way that
// fails, and there is no other until a notice has got through, so alerts about alerts come to an end.
func (l *recipientLane) report(ctx context.Context, snap *engine.Snapshot, failure string, oneMailbox bool) error {
	notifier := l.channel.Notifier()
	flag := failingNotifierFlag(notifier)
	what := string(notifier)
	fails := func(channel policy.Channel) bool { return channel.Notifier() == notifier }
	if oneMailbox {
		flag = failingFlag(l.channel)
		what = string(l.channel)
		fails = func(channel policy.Channel) bool { return channel == l.channel }
	}

	entry := store.Entry{Event: store.EventUndeliverable, Codes: []string{string(l.channel)}}
	alert := store.Notice{
		Title: "Notices cannot be sent through " + what,
		Text:  failure + ". They are tried again while they are true. The console has everything that waits.",
	}
	elsewhere := slices.DeleteFunc(snap.Policy.Destinations(snap.Policy.Oversight), fails)
	return snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		if !tx.IsSet(flag) {
			tx.Put(flag.Set())
			tx.Add(snap.Alerts.Announce(entry, alert, elsewhere))
		}
	})
}
