package webhook

import (
	"context"
	"sync"
)

// stallLimit is how many of an agent's read slots may be held by unread replies before its reads are refused.
const stallLimit = maxReads / 2

// stalls counts the read slots that unread replies hold. A read that queued behind those would wait for
// their time-outs, so it is refused instead.
type stalls struct {
	mu    sync.Mutex
	slots int64
	// flowing ends when the limit is reached, and is replaced when the count is below it again.
	flowing context.Context
	stop    context.CancelFunc
}

func newStalls() *stalls {
	s := new(stalls)
	s.add(0)
	return s
}

func (s *stalls) add(slots int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slots += slots
	switch {
	case s.slots >= stallLimit:
		s.stop()
	case s.flowing == nil || s.flowing.Err() != nil:
		s.flowing, s.stop = context.WithCancel(context.Background())
	}
}

// whileFlowing returns a context that has ended, or ends, when too many slots are stalled.
func (s *stalls) whileFlowing() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flowing
}
