// Package recent reuses a platform's answers about people for as long as they may be trusted.
package recent

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jonboulle/clockwork"
)

const (
	// MaxAge is how long an answer is reused, counted from when it was asked for.
	MaxAge = 10 * time.Second

	capacity = 4096
)

// Answers remembers what ask returned for each id. Failures are not remembered, and callers who want the
// same id at once share one call.
type Answers[V any] struct {
	clock clockwork.Clock
	ask   func(ctx context.Context, id string) (V, error)

	mu    sync.Mutex
	known *simplelru.LRU[string, *answer[V]]
}

type answer[V any] struct {
	askedAt time.Time
	ready   chan struct{}
	value   V
	err     error
}

// New returns an empty cache in front of ask.
func New[V any](clock clockwork.Clock, ask func(ctx context.Context, id string) (V, error)) *Answers[V] {
	known, _ := simplelru.NewLRU[string, *answer[V]](capacity, nil) // fails only for a size below one
	return &Answers[V]{clock: clock, ask: ask, known: known}
}

// Get returns an answer that is no older than MaxAge.
func (a *Answers[V]) Get(ctx context.Context, id string) (V, error) {
	for {
		latest := a.latest(ctx, id)
		select {
		case <-latest.ready:
			if latest.err != nil || a.fresh(latest) { // it may have aged on its way
				return latest.value, latest.err
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

func (a *Answers[V]) fresh(known *answer[V]) bool { return a.clock.Since(known.askedAt) < MaxAge }

// latest returns a fresh answer, which may still be on its way.
func (a *Answers[V]) latest(ctx context.Context, id string) *answer[V] {
	a.mu.Lock()
	defer a.mu.Unlock()
	latest, found := a.known.Get(id)
	if !found || !a.fresh(latest) {
		latest = &answer[V]{askedAt: a.clock.Now(), ready: make(chan struct{})}
		a.known.Add(id, latest)
		go a.fill(context.WithoutCancel(ctx), id, latest)
	}
	return latest
}

// fill outlives the caller who asked, so that a slow answer still serves their second try.
func (a *Answers[V]) fill(ctx context.Context, id string, pending *answer[V]) {
	ctx, cancel := context.WithTimeout(ctx, MaxAge)
	defer cancel()
	defer close(pending.ready)

	pending.value, pending.err = a.ask(ctx, id)
	if pending.err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		if latest, _ := a.known.Peek(id); latest == pending {
			a.known.Remove(id)
		}
	}
}
