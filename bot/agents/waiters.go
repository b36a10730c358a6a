package agents

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// pollOthersEvery is how often the database is asked what other replicas have finished.
const pollOthersEvery = time.Second

// waiters wakes those who wait for proposals to be done.
type waiters struct {
	store   *store.Store
	clock   clockwork.Clock
	stopped chan struct{}

	mu      sync.Mutex
	watched map[policy.ID]*watch
}

type watch struct {
	done     chan struct{}
	watchers int
}

func newWaiters(db *store.Store, clock clockwork.Clock) *waiters {
	return &waiters{store: db, clock: clock, stopped: make(chan struct{}), watched: map[policy.ID]*watch{}}
}

// watch returns a channel that is closed when the proposal is done, and a function that ends the watch.
func (w *waiters) watch(id policy.ID) (done <-chan struct{}, stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched[id] == nil {
		w.watched[id] = &watch{done: make(chan struct{})}
	}
	shared := w.watched[id]
	shared.watchers++
	return shared.done, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		shared.watchers--
		if shared.watchers == 0 && w.watched[id] == shared {
			delete(w.watched, id)
		}
	}
}

// sleep returns when done is closed, the time has passed or the gate stops.
func (w *waiters) sleep(ctx context.Context, done <-chan struct{}, limit time.Duration) error {
	timer := w.clock.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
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

func (w *waiters) wake(id policy.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if shared := w.watched[id]; shared != nil {
		close(shared.done)
		delete(w.watched, id)
	}
}

func (w *waiters) committed(commit store.Commit) {
	for id, p := range commit.Proposals {
		if p.Done() || p.Claimable() {
			w.wake(id)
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
		w.mu.Lock()
		ids := slices.Collect(maps.Keys(w.watched))
		w.mu.Unlock()
		done, _ := w.store.DoneOrClaimable(ctx, ids) // after a failure, the next tick asks again
		for _, id := range done {
			w.wake(id)
		}
	}
}
