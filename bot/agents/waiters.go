package agents

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// pollOthersEvery is how often the database is asked what other replicas have finished, and which
// sessions are over.
const pollOthersEvery = time.Second

// waiters wakes those who wait, when their proposal is done or their session is over.
type waiters struct {
	store   *store.Store
	clock   clockwork.Clock
	stopped chan struct{}

	proposals watches[policy.ID]
	sessions  watches[policy.SessionID]
}

func newWaiters(db *store.Store, clock clockwork.Clock) *waiters {
	return &waiters{store: db, clock: clock, stopped: make(chan struct{})}
}

// sleep returns when done or over is closed, the time has passed or the gate stops.
func (w *waiters) sleep(ctx context.Context, done, over <-chan struct{}, limit time.Duration) error {
	timer := w.clock.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
	case <-over:
	case <-timer.Chan():
	case <-w.stopped:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (w *waiters) closing() bool {
	select {
	case <-w.stopped:
		return true
	default:
		return false
	}
}

func (w *waiters) committed(commit store.Commit) {
	for id, p := range commit.Proposals {
		if p.Done() || p.Claimable() {
			w.proposals.wake(id)
		}
	}
	for _, entry := range commit.Entries {
		if entry.Event == store.EventSessionEnded {
			w.sessions.wake(entry.Session)
		}
	}
}

func (w *waiters) run(ctx context.Context) {
	defer close(w.stopped)
	ticker := w.clock.NewTicker(pollOthersEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
			return
		}
		// After a failure, the next tick asks again.
		done, _ := w.store.DoneOrClaimable(ctx, w.proposals.ids())
		w.proposals.wake(done...)
		over, _ := w.store.SessionsOver(ctx, w.sessions.ids(), w.clock.Now())
		w.sessions.wake(over...)
	}
}
