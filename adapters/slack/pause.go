package slack

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/countersign-bot/countersign/bot"
)

// Slack never resends a click that found nobody listening, so even the longest pause is short.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
)

// pause spaces out attempts to reach Slack.
type pause struct{ *backoff.ExponentialBackOff }

func newPause() pause {
	growing := backoff.NewExponentialBackOff()
	growing.InitialInterval, growing.MaxInterval, growing.Multiplier = firstPause, longestPause, 2
	return pause{growing}
}

// after waits longer than last time, and at least as long as the failure asks, or until ctx ends.
func (p pause) after(ctx context.Context, failure error) {
	delay := p.NextBackOff()
	if throttled, ok := errors.AsType[*bot.ThrottledError](failure); ok {
		delay = max(delay, throttled.RetryAfter)
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}
