package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// reportAfter is how long a fault must last before oversight hears of it. A refusal is reported at once.
const reportAfter = time.Minute

// failingFlag is set from the one alert about a channel until a card gets through to it again.
func failingFlag(channel policy.Channel) store.Flag {
	return store.NewFlag("failing", string(channel))
}

// recordFailure puts the platform's answer where the agent and the operator can see it, and returns it for the
// outbox.
func (d *Deliverer) recordFailure(ctx context.Context, job cardJob, stored store.Card, cause error) error {
	if isThrottled(cause) || ctx.Err() != nil {
		return pauseIfThrottled(cause)
	}
	lasting := stored.Error != "" && d.Clock.Since(job.task.CreatedAt) >= reportAfter
	failure := lifecycle.CardFailed{
		Channel:  stored.Channel,
		Error:    fmt.Sprintf("%s: %.300s", stored.Channel, card.Visible(cause.Error())),
		Reported: stored.Reported || lasting || errors.Is(cause, bot.ErrRefused),
	}
	if failure.Error == stored.Error && failure.Reported == stored.Reported {
		return cause
	}

	err := job.about.update(ctx, job.snap.Records, store.Needs{}, func(tx cardTx) {
		tx.apply(failure)
		if failure.Reported && !tx.IsSet(failingFlag(failure.Channel)) {
			tx.Put(failingFlag(failure.Channel).Set())
			tx.Add(undeliverableAlert(job.snap, job.about.key, failure))
		}
	})
	if errors.Is(err, engine.ErrStale) { // the call must wait for its back-off, so the next failure is recorded instead
		return cause
	}
	return errors.Join(cause, err)
}

func undeliverableAlert(snap *engine.Snapshot, first policy.ID, failure lifecycle.CardFailed) store.Change {
	entry := store.Entry{Event: store.EventUndeliverable, Codes: []string{string(failure.Channel)}}
	notice := store.Notice{
		Title: "Cards cannot be delivered to " + string(failure.Channel),
		Text: fmt.Sprintf("%s. They are tried again until they expire, and nothing runs unapproved. "+
			"For the first, type: %s", failure.Error, command.Line(command.Show, string(first))),
	}
	fails := func(channel policy.Channel) bool { return channel == failure.Channel }
	elsewhere := slices.DeleteFunc(snap.Policy.Destinations(snap.Policy.Oversight), fails)
	return snap.Alerts.Announce(entry, notice, elsewhere)
}

// noteRecovery lets the channel's next failure be reported, once a new or failing card has got through whole.
func noteRecovery(tx cardTx, shown lifecycle.CardShown) {
	filesToCome := shown.FilesOwed && shown.FilesRefused == ""
	i := store.CardIn(tx.cards, shown.Channel)
	if i >= 0 && !filesToCome && (tx.cards[i].MessageID == "" || tx.cards[i].Reported) {
		tx.Put(failingFlag(shown.Channel).Clear())
	}
}
