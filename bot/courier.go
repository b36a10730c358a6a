package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// channelWidth is how many calls a channel gets at once for as long as the platform keeps taking them.
const channelWidth = 32

const reportAfter = time.Minute

// courier keeps the cards in chat true, and posts notices.
type courier struct{ *core }

func (c courier) route(job store.Job) outbox.Route {
	// Platforms limit posts and updates apart, and an alert must not queue behind a flood of cards.
	route := outbox.Route{Lane: string(job.Kind) + " " + string(job.Channel), Width: channelWidth, SlowStart: true, Handle: c.deliverCard}
	switch job.Kind {
	case store.PostNotice:
		route.Handle = c.deliverNotice
	case store.PostReminder:
		route.Handle = c.deliverReminder
	case store.PostSummary:
		route.Handle = c.deliverSummary
	default:
	}
	return route
}

func (c courier) deliverCard(ctx context.Context, task *outbox.Task) error {
	p, err := c.snapshot(ctx, task)
	if err != nil {
		return err
	}
	var event lifecycle.Event
	if i := p.CardIn(task.Channel); i >= 0 {
		if event, err = c.show(ctx, task, p, p.Cards[i]); errors.Is(err, ErrMessageGone) {
			event = lifecycle.CardGone{Channel: task.Channel}
		} else if err != nil {
			return c.failed(ctx, task, p.Cards[i], err)
		}
	}
	needs := store.Needs{Background: true}
	if task.Kind == store.PostCard {
		needs.Markers = []store.MarkerKey{failingKey(task.Channel)}
	}
	return c.recordEffect(ctx, p.ID, needs, func(e *edit) {
		e.finish(task.ID)
		switch event := event.(type) {
		case nil:
			return
		case lifecycle.CardShown:
			filesToCome := event.FilesOwed && event.FilesRefused == ""
			if i := e.CardIn(task.Channel); i >= 0 && !filesToCome && (e.Cards[i].MessageID == "" || e.Cards[i].Reported) {
				e.mark(failingKey(task.Channel).Clear())
			}
		case lifecycle.CardDropped:
			if e.State == store.Expired {
				e.countUnposted(task.Channel)
			}
		}
		e.apply(event)
	})
}

// show takes the card one step towards the truth, and returns what became of it. A card that needs files is
// posted without the button that approves it, then given its files, and only then the button. If the
// platform refuses the files, the card sends reviewers to the console.
func (c courier) show(ctx context.Context, task *outbox.Task, p store.Proposal, stored store.Card) (lifecycle.Event, error) {
	chat := c.Chats[task.Channel.Platform()]
	if chat == nil { // the platform has left the settings
		return lifecycle.CardDropped{Channel: task.Channel}, nil
	}
	shown := lifecycle.CardShown{Channel: task.Channel, MessageID: stored.MessageID, Revision: p.Revision, Files: stored.Files}
	if stored.MessageID == "" {
		if task.Kind == store.UpdateCard { // so it was posted, and the database has lost that commit
			task.CreatedAt = p.CreatedAt
			task.Doubt = c.now()
		}
		return c.postCard(ctx, chat, task, p, shown)
	}

	var whole, message card.Card
	err := c.computeOn(ctx, p, func() {
		whole = c.cards.Proposal(p, c.now())
		message = whole.Fitted(chat.Fits, card.Attached)
	})
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	switch {
	case len(message.Files) <= stored.Files:
	case p.State != store.Pending: // an upload that keeps failing must not keep the outcome off the card
		message = whole.Fitted(chat.Fits, card.InConsole)
	case stored.FilesRefused != "":
		shown.FilesOwed, shown.FilesRefused = true, stored.FilesRefused
		message = whole.Fitted(chat.Fits, card.NotAttached(shown.FilesRefused))
	default:
		err := chat.Attach(ctx, task.Channel, stored.MessageID, message)
		if !turnedDown(err) {
			shown.Revision, shown.Files = 0, len(message.Files)
			return shown, err
		}
		// The refusal is recorded only if the card can say so. If that fails too, the fault is not with the files.
		c.Log.Warn("a card's files were refused", "proposal", p.ID, "channel", task.Channel, "error", err)
		shown.FilesOwed, shown.FilesRefused = true, fmt.Sprintf("%.300s", card.Visible(err.Error()))
		message = whole.Fitted(chat.Fits, card.NotAttached(shown.FilesRefused))
	}
	return shown, chat.Update(ctx, task.Channel, stored.MessageID, message)
}

func (c courier) postCard(ctx context.Context, chat Chat, task *outbox.Task, p store.Proposal, shown lifecycle.CardShown) (_ lifecycle.Event, err error) {
	shown.MessageID, err = c.findEarlierPost(ctx, chat, task, string(p.ID))
	// After an outage the card may still be found, asking for a decision.
	unreadable := turnedDown(err)
	switch {
	case shown.MessageID == "" && (err == nil || unreadable) && !c.wanted(p, task):
		return lifecycle.CardDropped{Channel: task.Channel}, nil
	case err != nil:
		return nil, err
	}
	var message card.Card
	if err := c.computeOn(ctx, p, func() { message = c.cards.Proposal(p, c.now()).Fitted(chat.Fits, card.Attaching) }); err != nil {
		return nil, err
	}
	if shown.FilesOwed = len(message.Files) > 0; shown.MessageID != "" {
		shown.Revision = 0 // what it shows is not known
	} else {
		shown.MessageID, err = c.post(ctx, chat, task, message)
	}
	return shown, err
}

// wanted reports whether a card that is not yet posted still should be. One that is over, and that nobody
// approved, would only be noise.
func (c courier) wanted(p store.Proposal, task *outbox.Task) bool {
	if len(p.Attempts) > 0 {
		return slices.Contains(c.Policy.Channels(c.answerable(p)...), task.Channel)
	}
	routed := c.Policy.Channels(append(p.Verdict.Groups(), p.Deputies...)...)
	return slices.Contains(routed, task.Channel) && (len(p.Approvals()) > 0 || (!p.Done() && !lifecycle.ExpiredBy(p, c.now())))
}

// findEarlierPost looks for the message of an earlier try whose outcome is unknown, since posting twice cannot be undone.
func (c courier) findEarlierPost(ctx context.Context, chat Chat, task *outbox.Task, key string) (string, error) {
	if task.Doubt.IsZero() {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	messageID, err := chat.Find(ctx, task.Channel, key, Period{From: task.CreatedAt, To: task.Doubt})
	if err == nil && messageID == "" {
		task.Doubt = time.Time{}
	}
	return messageID, err
}

func (c courier) post(ctx context.Context, chat Chat, task *outbox.Task, message card.Card) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	messageID, err := chat.Post(ctx, task.Channel, message)
	if _, throttled := errors.AsType[*ThrottledError](err); !throttled && !errors.Is(err, ErrRefused) {
		task.Doubt = c.now() // even after a success, until that is on disk
	}
	return messageID, err
}

// failingKey is set from the one alert about a channel until a card gets through to it again.
func failingKey(channel policy.Channel) store.Flag {
	return store.NewFlag("failing", string(channel))
}

// failed puts the platform's answer where the agent and the operator can see it, and returns it for the
// outbox. Oversight hears of a refusal at once, and of any other fault once it has lasted.
func (c courier) failed(ctx context.Context, task *outbox.Task, failing store.Card, cause error) error {
	if _, throttled := errors.AsType[*ThrottledError](cause); throttled || ctx.Err() != nil {
		return paused(cause)
	}
	failure := lifecycle.CardFailed{
		Channel: failing.Channel, Error: fmt.Sprintf("%s: %.300s", failing.Channel, card.Visible(cause.Error())),
		Reported: failing.Reported || errors.Is(cause, ErrRefused) || (failing.Error != "" && c.Clock.Since(task.CreatedAt) >= reportAfter),
	}
	if failure.Error == failing.Error && failure.Reported == failing.Reported {
		return cause
	}
	_, err := c.edit(ctx, task.Proposal, func(e *edit) {
		e.apply(failure)
		if !failure.Reported || e.isSet(failingKey(failing.Channel)) {
			return
		}
		e.mark(failingKey(failing.Channel).Set())
		elsewhere := slices.DeleteFunc(c.Policy.Channels(c.Policy.Oversight), func(channel policy.Channel) bool { return channel == failing.Channel })
		e.change = e.change.And(c.announce(store.Entry{Event: store.EventUndeliverable, Codes: []string{string(failing.Channel)}}, store.Notice{
			Title: "Cards cannot be delivered to " + string(failing.Channel),
			Text:  fmt.Sprintf("%s. They are tried again until they expire, and nothing runs unapproved. For the first, type: %s", failure.Error, command.Line(command.Show, string(e.ID))),
		}, elsewhere))
	})
	if errors.Is(err, errStale) { // the call must wait for its back-off, and the next failure is recorded instead
		return cause
	}
	return errors.Join(cause, err)
}

// paused turns a platform's request to slow down into a pause of the whole lane.
func paused(err error) error {
	if throttled, ok := errors.AsType[*ThrottledError](err); ok {
		return &outbox.PauseError{For: max(throttled.RetryAfter, 100*time.Millisecond)}
	}
	return err
}
