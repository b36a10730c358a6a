package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

// channelWidth is how many calls a channel gets at once for as long as the platform keeps taking them.
const channelWidth = 32

// courier keeps the cards in chat true, and posts notices.
type courier struct{ *core }

func (c courier) route(job store.Job) outbox.Route {
	// Platforms limit posts and updates apart, and an alert must not queue behind a flood of cards.
	route := outbox.Route{Lane: string(job.Kind) + " " + string(job.Channel), Width: channelWidth, Wary: true, Handle: c.deliverCard}
	if job.Kind == store.PostNotice {
		route.Handle = c.deliverNotice
	}
	return route
}

func (c courier) deliverNotice(ctx context.Context, task *outbox.Task) error {
	if chat := c.Chats[task.Channel.Platform()]; chat != nil {
		notice := c.cards.Notice(task.Job)
		messageID, err := c.findEarlierPost(ctx, chat, task, notice.Key)
		if err == nil && messageID == "" {
			_, err = c.post(ctx, chat, task, notice)
		}
		if err != nil {
			return paused(err)
		}
	}
	return c.Store.Write(context.WithoutCancel(ctx), store.Needs{}, func(*store.View) (store.Change, error) {
		return store.Change{Finished: []store.JobID{task.ID}}, nil
	})
}

func (c courier) deliverCard(ctx context.Context, task *outbox.Task) error {
	p, err := c.snapshot(ctx, task)
	if err != nil {
		return err
	}
	var event lifecycle.Event
	if i := p.CardIn(task.Channel); i >= 0 {
		if event, err = c.show(ctx, task, p, p.Cards[i].MessageID); err != nil {
			return c.failed(ctx, p, p.Cards[i], err)
		}
	}
	_, err = c.edit(context.WithoutCancel(ctx), p.ID, func(e *edit) {
		if event != nil {
			e.apply(event)
		}
		e.finish(task.ID)
	})
	return err
}

// show brings the channel up to date with the proposal, and returns what became of the card.
func (c courier) show(ctx context.Context, task *outbox.Task, p store.Proposal, messageID string) (lifecycle.Event, error) {
	chat := c.Chats[task.Channel.Platform()]
	if chat == nil { // the platform has left the settings
		return lifecycle.CardDropped{Channel: task.Channel}, nil
	}
	shown := lifecycle.CardShown{Channel: task.Channel, MessageID: messageID, Revision: p.Revision}
	var err error
	if messageID != "" {
		call, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
		defer cancel()
		if err = chat.Update(call, task.Channel, messageID, c.render(chat, p)); errors.Is(err, ErrMessageGone) {
			return lifecycle.CardGone{Channel: task.Channel}, nil
		}
		return shown, err
	}

	shown.MessageID, err = c.findEarlierPost(ctx, chat, task, string(p.ID))
	switch wanted := c.wanted(p, task); {
	case !wanted && shown.MessageID == "" && (err == nil || errors.Is(err, ErrRefused)):
		return lifecycle.CardDropped{Channel: task.Channel}, nil
	case err != nil:
		return nil, err
	case shown.MessageID != "":
		shown.Revision = 0 // what it shows is not known
	default:
		shown.MessageID, err = c.post(ctx, chat, task, c.render(chat, p))
	}
	return shown, err
}

// wanted reports whether a card that is not yet posted still should be. One that ended without anyone
// having decided on it would only be noise.
func (c courier) wanted(p store.Proposal, task *outbox.Task) bool {
	return slices.Contains(c.Policy.Channels(p.Verdict.Groups()...), task.Channel) && (len(p.Decisions) > 0 || (!p.Done() && !p.ExpiredBy(c.now())))
}

func (c courier) render(chat Chat, p store.Proposal) card.Card {
	whole := c.cards.Proposal(p, c.now())
	if len(p.Decisions) == 0 || chat.Fits(whole) { // admission made sure of everything but the decisions
		return whole
	}
	return whole.Abridged()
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

// failed puts the platform's answer where the agent and the operator can see it, and returns it for the outbox.
func (c courier) failed(ctx context.Context, p store.Proposal, failing store.Card, cause error) error {
	if _, throttled := errors.AsType[*ThrottledError](cause); throttled || ctx.Err() != nil {
		return paused(cause)
	}
	text := fmt.Sprintf("%s: %.300s", failing.Channel, card.Visible(cause.Error()))
	if text == failing.Error {
		return cause
	}
	_, err := c.edit(ctx, p.ID, func(e *edit) { e.apply(lifecycle.CardFailed{Channel: failing.Channel, Error: text}) })
	return errors.Join(cause, err)
}

// paused turns a platform's request to slow down into a pause of the whole lane.
func paused(err error) error {
	if throttled, ok := errors.AsType[*ThrottledError](err); ok {
		return &outbox.PauseError{For: max(throttled.RetryAfter, 100*time.Millisecond)}
	}
	return err
}
