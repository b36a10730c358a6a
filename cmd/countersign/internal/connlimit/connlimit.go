// Package connlimit bounds the memory of connections whose sender is not known yet: those that are idle, and those
// whose headers or body are still arriving.
//
// At the limit it never refuses a new connection, since that may be a person's click. It evicts the connections
// that have waited longest instead. A real request is read in milliseconds, and so is hardly ever among them.
package connlimit

import (
	"container/list"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
)

const (
	// capacity is the sum of the costs, which are estimates in bytes. It has room for 10,000 idle connections.
	capacity       = 64 << 20
	connectionCost = 6 << 10
	// largeCost is above what a click costs.
	largeCost = 256 << 10
	// largeCapacity is the part of the capacity that larger requests may take. The console's largest form fits.
	largeCapacity = 20 << 20

	maxHeaderBytes = 32 << 10
)

// limiter tracks the connections of one server.
type limiter struct {
	mu           sync.Mutex
	used         int
	largeUsed    int       // the part of used that is in large
	small, large list.List // of *conn, the oldest first
}

// Install puts a limiter in front of the server, which must then serve the listener that is returned.
func Install(web *http.Server, listener net.Listener) net.Listener {
	l := new(limiter)
	web.MaxHeaderBytes = maxHeaderBytes
	web.Handler = admitWhenRead(web.Handler)
	web.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, c)
	}
	next := web.ConnState
	web.ConnState = func(c net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew, http.StateIdle:
			l.track(c.(*conn))
		case http.StateClosed, http.StateHijacked:
			l.untrack(c.(*conn))
		case http.StateActive:
		}
		if next != nil {
			next(c, state)
		}
	}
	return limitedListener{listener, l}
}

type connKey struct{}

// Admit stops tracking a request, because its sender is known and the memory now counts against that sender.
func Admit(r *http.Request) {
	if c, ok := r.Context().Value(connKey{}).(*conn); ok {
		c.limiter.untrack(c)
	}
}

// admitWhenRead admits a request when all of it has arrived.
func admitWhenRead(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			Admit(r)
			next.ServeHTTP(w, r)
			return
		}
		watched := *r // the server goes on using the original's body
		watched.Body = watchedBody{r.Body, r}
		next.ServeHTTP(w, &watched)
	})
}

type watchedBody struct {
	io.ReadCloser
	request *http.Request
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		Admit(b.request)
	}
	return n, err
}

func (l *limiter) track(c *conn) {
	l.mu.Lock()
	l.remove(c)
	c.queue = &l.small
	c.place = l.small.PushBack(c)
	l.mu.Unlock()
	l.charge(c, connectionCost)
}

func (l *limiter) untrack(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(c)
}

func (l *limiter) remove(c *conn) {
	if c.queue == nil {
		return
	}
	c.queue.Remove(c.place)
	l.used -= c.cost
	if c.queue == &l.large {
		l.largeUsed -= c.cost
	}
	c.queue = nil
	c.cost = 0
}

// charge adds to the cost of a connection that is tracked, and closes others to make room.
func (l *limiter) charge(c *conn, cost int) {
	for _, evicted := range l.makeRoom(c, cost) {
		_ = evicted.Close() // it may have closed by itself
	}
}

func (l *limiter) makeRoom(c *conn, cost int) (evicted []*conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.queue == nil {
		return nil
	}
	c.cost += cost
	l.used += cost
	if c.queue == &l.large {
		l.largeUsed += cost
	} else if c.cost > largeCost {
		l.largeUsed += c.cost
		l.small.Remove(c.place)
		c.queue = &l.large
		c.place = l.large.PushBack(c)
	}
	for l.used > capacity || l.largeUsed > largeCapacity {
		victim := l.nextToEvict()
		l.remove(victim)
		evicted = append(evicted, victim)
	}
	return evicted
}

// nextToEvict spares large requests while they are within their share. Otherwise idle connections could keep
// all of them out.
func (l *limiter) nextToEvict() *conn {
	if l.largeUsed > largeCapacity {
		return l.large.Front().Value.(*conn)
	}
	return l.small.Front().Value.(*conn)
}
