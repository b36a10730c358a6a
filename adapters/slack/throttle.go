package slack

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
)

// respectRetryAfter returns ask, changed to fail without a call for as long as Slack has asked for a pause.
// slack-go's own retries would sleep through the pause, and a click cannot wait.
func respectRetryAfter[V any](clock clockwork.Clock, m method, ask lookup[V]) lookup[V] {
	var resumeAt atomic.Pointer[time.Time]
	resumeAt.Store(new(time.Time))
	return func(ctx context.Context, id string) (V, error) {
		if left := clock.Until(*resumeAt.Load()); left > 0 {
			var none V
			return none, classify(m, &bot.ThrottledError{RetryAfter: left})
		}
		answer, err := ask(ctx, id)
		if throttled, ok := errors.AsType[*bot.ThrottledError](err); ok {
			resumeAt.Store(new(clock.Now().Add(throttled.RetryAfter)))
		}
		return answer, err
	}
}

// lookup asks Slack about one id.
type lookup[V any] func(ctx context.Context, id string) (V, error)
