package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/outbox"
)

// findEarlierPost looks for the message of an earlier try whose outcome is unknown, since a second post could not
// be undone.
func findEarlierPost(ctx context.Context, chat bot.Chat, task *outbox.Task, key string) (string, error) {
	if task.Doubt.IsZero() {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	messageID, err := chat.Find(ctx, task.Channel, key, bot.Period{From: task.CreatedAt, To: task.Doubt})
	if err == nil && messageID == "" {
		task.Doubt = time.Time{}
	}
	return messageID, err
}

func post(ctx context.Context, snap *engine.Snapshot, chat bot.Chat, task *outbox.Task, c card.Card) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	messageID, err := chat.Post(ctx, task.Channel, c)
	if !isThrottled(err) && !errors.Is(err, bot.ErrRefused) {
		task.Doubt = snap.Now() // even after a success, until that is on disk
	}
	return messageID, err
}

// isRefusedForGood reports whether the platform refused a call, and will again until an operator acts.
func isRefusedForGood(err error) bool {
	return errors.Is(err, bot.ErrRefused) && !errors.Is(err, bot.ErrUnreachable)
}

func isThrottled(err error) bool {
	_, throttled := errors.AsType[*bot.ThrottledError](err)
	return throttled
}

// pauseIfThrottled turns a platform's request to slow down into a pause of the whole lane.
func pauseIfThrottled(err error) error {
	if throttled, ok := errors.AsType[*bot.ThrottledError](err); ok {
		return &outbox.PauseError{For: max(throttled.RetryAfter, 100*time.Millisecond)}
	}
	return err
}
