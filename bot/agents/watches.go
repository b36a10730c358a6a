package agents

import (
	"maps"
	"slices"
	"sync"
)

// watches holds one channel for each id that somebody is waiting on.
type watches[ID ~string] struct {
	mu      sync.Mutex
	watched map[ID]*watch
}

type watch struct {
	woken    chan struct{}
	watchers int
}

// watch returns a channel that wake closes, and a function that ends the watch. The empty id is never woken.
func (w *watches[ID]) watch(id ID) (woken <-chan struct{}, stop func()) {
	if id == "" {
		return nil, func() {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched == nil {
		w.watched = map[ID]*watch{}
	}
	if w.watched[id] == nil {
		w.watched[id] = &watch{woken: make(chan struct{})}
	}
	shared := w.watched[id]
	shared.watchers++
	return shared.woken, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		shared.watchers--
		if shared.watchers == 0 && w.watched[id] == shared {
			delete(w.watched, id)
		}
	}
}

func (w *watches[ID]) wake(ids ...ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		if shared := w.watched[id]; shared != nil {
			close(shared.woken)
			delete(w.watched, id)
		}
	}
}

func (w *watches[ID]) ids() []ID {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.watched))
}
