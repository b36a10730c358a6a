package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

const (
	maxGroup       = 128
	backgroundWait = 2 * time.Millisecond
	// manyProposals is how many make an operation as slow as one on a large proposal.
	manyProposals = 32
)

// Needs announces what an operation will look at, so that a whole group can be loaded at once.
type Needs struct {
	Proposals   []policy.ID // including the id of one to be created
	Repeats     []RepeatKey
	Resources   []string
	Tallies     []TallyKey
	Markers     []MarkerKey
	Sessions    []policy.SessionID
	Marks       []MarkHolder
	SharedCards []policy.ID
	GrantScopes []policy.Digest
	// Thawed is one of the proposals, as the caller has read and thawed it. It spares the operation from doing so.
	Thawed *Proposal
	// Urgent is for a write that a person is waiting on. It goes ahead of all others.
	Urgent bool
	// Background is for a write that nobody is waiting on. It waits up to [backgroundWait] for another
	// write, so that they share a commit and the other does not have to wait for this one's.
	Background bool
	// Recovery lets the write through while others get [ErrRolledBack].
	Recovery bool
}

type request struct {
	ctx   context.Context
	needs Needs
	op    Op
	err   error
	done  chan struct{}
}

func (r *request) isMany() bool { return len(r.needs.Proposals) > manyProposals }

// Write runs op and returns once its change is on disk. It returns op's own error unchanged. If ctx ends
// first, op may still be running, so whatever it assigns to must not be read after an error.
func (s *Store) Write(ctx context.Context, needs Needs, op Op) error {
	r := &request{ctx: ctx, needs: needs, op: op, done: make(chan struct{})}
	queue := s.requests
	if needs.Urgent {
		queue = s.urgent
	}
	if err := submit(ctx, s, queue, r, r.done); err != nil {
		return err
	}
	return r.err
}

// runOnWriter runs work on the writer's goroutine, between two groups.
func (s *Store) runOnWriter(ctx context.Context, work func() error) error {
	var workErr error
	done := make(chan struct{})
	task := func() {
		workErr = work()
		close(done)
	}
	if err := submit(ctx, s, s.tasks, task, done); err != nil {
		return err
	}
	return unavailable(workErr)
}

// submit puts work on one of the writer's queues, and waits until it is done.
func submit[T any](ctx context.Context, s *Store, queue chan<- T, work T, done <-chan struct{}) error {
	select {
	case queue <- work:
	case <-s.stopped:
		return unavailable(errClosed)
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

// errLarge takes an operation out of its group, because it reads or writes a large proposal. It gets a
// transaction of its own, so that nobody waits for more than one such operation.
var errLarge = errors.New("the operation needs a transaction of its own")

var errClosed = errors.New("it is closed")

func (s *Store) runWriter() {
	for s.serveNext() {
		// Large operations alternate with groups, and people's writes go before both.
		s.serve(s.gather(drain(s.urgent, nil)))
		if len(s.large) > 0 {
			next := s.large[0]
			s.large = slices.Delete(s.large, 0, 1)
			s.serve([]*request{next})
		}
	}
	for _, r := range s.large {
		r.err = unavailable(errClosed)
		close(r.done)
	}
}

// serveNext commits one group or runs one task. It returns false once the store is closed.
func (s *Store) serveNext() bool {
	if len(s.large) > 0 { // a large operation is waiting, so this must not block
		select {
		case work := <-s.tasks:
			work()
		case <-s.stopped:
			return false
		default:
			s.serve(s.gather(s.takeWaiting(nil)))
		}
		return true
	}
	select {
	case first := <-s.urgent:
		s.serve(s.gather([]*request{first}))
	case first := <-s.requests:
		s.serve(s.gather([]*request{first}))
	case work := <-s.tasks:
		work()
	case <-s.stopped:
		return false
	}
	return true
}

func (s *Store) serve(requests []*request) {
	if len(requests) == 0 {
		return
	}
	_ = s.commit(requests) // each request has its own error
	for _, r := range requests {
		if errors.Is(r.err, errLarge) {
			s.queueLarge(r)
		} else {
			close(r.done)
		}
	}
}

// queueLarge puts a person's operation ahead of all the agents'.
func (s *Store) queueLarge(r *request) {
	place := slices.IndexFunc(s.large, func(other *request) bool { return !other.needs.Urgent })
	if place < 0 || !r.needs.Urgent {
		place = len(s.large)
	}
	s.large = slices.Insert(s.large, place, r)
}

// gather adds the requests that are waiting, or are about to be. It waits for more only while all of them are
// background writes.
func (s *Store) gather(requests []*request) []*request {
	if len(requests) == 1 && requests[0].needs.Background {
		requests = s.awaitForeground(requests)
	}
	for taken := 0; taken < len(requests) && len(requests) < maxGroup; {
		taken = len(requests)
		runtime.Gosched()
		requests = s.takeWaiting(requests)
	}
	return requests
}

// awaitForeground gathers requests until one is not a background write. One timer bounds the whole wait, so
// further background writes do not prolong it.
func (s *Store) awaitForeground(requests []*request) []*request {
	timeout := time.After(backgroundWait)
	for len(requests) < maxGroup && requests[len(requests)-1].needs.Background {
		select {
		case r := <-s.urgent:
			requests = append(requests, r)
		case r := <-s.requests:
			requests = append(requests, r)
		case <-timeout:
			return requests
		}
	}
	return requests
}

func (s *Store) takeWaiting(requests []*request) []*request {
	return drain(s.requests, drain(s.urgent, requests))
}

func drain(queue <-chan *request, requests []*request) []*request {
	for len(requests) < maxGroup {
		select {
		case r := <-queue:
			requests = append(requests, r)
		default:
			return requests
		}
	}
	return requests
}
