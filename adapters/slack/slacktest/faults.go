package slacktest

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Fault is a way for a call to go wrong.
type Fault struct {
	instead   *reply
	hang      bool
	dropReply bool
}

// RateLimited answers 429 with Retry-After.
func RateLimited(retryAfter time.Duration) Fault { return Fault{instead: new(throttled(retryAfter))} }

// Status answers with an HTTP status, such as 503, and does nothing.
func Status(code int) Fault { return Fault{instead: &reply{status: code}} }

// ErrorCode answers 200 with one of Slack's error codes, and does nothing.
func ErrorCode(code string) Fault { return Fault{instead: new(refuse(code).reply())} }

// Body answers 200 with exactly that body, and does nothing.
func Body(body string) Fault {
	return Fault{instead: &reply{status: http.StatusOK, body: []byte(body)}}
}

// Hang holds the call until the fault is lifted and then carries it out, unless the app has hung up.
func Hang() Fault { return Fault{hang: true} }

// DropReply carries the call out, and closes the connection without an answer.
func DropReply() Fault { return Fault{dropReply: true} }

type injection struct {
	Fault
	method Method
	left   int
	lifted chan struct{}
}

// Fail makes every call of the method go wrong until lift is called.
func (s *Server) Fail(m Method, fault Fault) (lift func()) { return s.FailNext(m, math.MaxInt, fault) }

// FailNext makes the next n calls of the method go wrong, or fewer if lift is called. Faults of one method
// take effect in the order in which they were added.
func (s *Server) FailNext(m Method, n int, fault Fault) (lift func()) {
	defer s.edit()()
	injected := &injection{Fault: fault, method: m, left: n, lifted: make(chan struct{})}
	s.faults = append(s.faults, injected)
	return sync.OnceFunc(func() {
		defer s.edit()()
		injected.left = 0
		close(injected.lifted)
	})
}

// serveCall records a call and, unless a fault gets in the way, answers with what carryOut returns under the lock.
func (s *Server) serveCall(w http.ResponseWriter, r *http.Request, m Method, p params, carryOut func() reply) {
	fault := s.arrive(m, p)
	if fault.instead != nil {
		fault.instead.write(w)
		return
	}
	if fault.hang {
		select {
		case <-fault.lifted:
		case <-r.Context().Done():
			return
		case <-s.closing:
			panic(http.ErrAbortHandler)
		}
	}

	done := s.edit()
	answer := carryOut()
	done()
	if fault.dropReply {
		panic(http.ErrAbortHandler)
	}
	answer.write(w)
}

// arrive returns the fault that the call meets, which may be the zero one.
func (s *Server) arrive(m Method, p params) injection {
	defer s.edit()()
	s.calls[m]++
	for _, name := range slices.Sorted(maps.Keys(p)) {
		s.transcript.WriteString(string(m) + " " + name + "=")
		s.transcribe([]byte(p[name]))
	}
	for _, injected := range s.faults {
		if injected.method == m && injected.left > 0 {
			injected.left--
			return *injected
		}
	}
	return injection{}
}
