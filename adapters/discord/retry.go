package discord

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/countersign-bot/countersign/bot"
)

// retries spaces out attempts to reach Discord.
type retries struct{ backoff.ExponentialBackOff }

func newRetries() *retries {
	return &retries{backoff.ExponentialBackOff{
		InitialInterval:     100 * time.Millisecond,
		MaxInterval:         30 * time.Second,
		Multiplier:          2,
		RandomizationFactor: backoff.DefaultRandomizationFactor,
	}}
}

// due returns a channel that fires when the attempt after that failure may be made.
func (r *retries) due(failure error) <-chan time.Time {
	if throttled, ok := errors.AsType[*bot.ThrottledError](failure); ok {
		return time.After(max(throttled.RetryAfter, r.NextBackOff()))
	}
	return time.After(r.NextBackOff())
}

func await(ctx context.Context, due <-chan time.Time) {
	select {
	case <-due:
	case <-ctx.Done():
	}
}
