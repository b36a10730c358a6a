package chatkit

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/countersign-bot/countersign/bot"
)

// Transport strips the URL, which can be a credential, from a call's error. If no connection was ever made, it
// also marks the error as [bot.ErrUnreachable].
func Transport(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, ok := errors.AsType[*net.OpError](err)
	dialFailed := ok && (network.Op == "dial" || network.Op == "proxyconnect")
	if untrusted || dialFailed {
		return fmt.Errorf("%w: %w", bot.ErrUnreachable, err)
	}
	return err
}

// Retries spaces out attempts to reach a platform. It runs on real time, as the network does.
type Retries struct{ backoff.ExponentialBackOff }

// NewRetries starts at a twentieth of a second, and doubles up to the longest pause.
func NewRetries(longest time.Duration) *Retries {
	return &Retries{backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		MaxInterval:         longest,
		Multiplier:          2,
		RandomizationFactor: backoff.DefaultRandomizationFactor,
	}}
}

// Due returns a channel that fires when the attempt after that failure may be made.
func (r *Retries) Due(failure error) <-chan time.Time {
	pause := r.NextBackOff()
	if throttled, ok := errors.AsType[*bot.ThrottledError](failure); ok {
		pause = max(pause, throttled.RetryAfter)
	}
	return time.After(pause)
}

// Await returns when the time is due, or ctx has ended.
func Await(ctx context.Context, due <-chan time.Time) {
	select {
	case <-due:
	case <-ctx.Done():
	}
}
