package discordtest

import (
	"math"
	"net/http"
	"sync"
	"time"
)

// Fault is a way for a call to go wrong.
type Fault struct {
	instead, afterwards *reply
	hang, dropReply     bool
}

// RateLimited answers 429 with retry_after and Retry-After.
func RateLimited(retryAfter time.Duration) Fault { return Fault{instead: new(throttled(retryAfter))} }

// Status answers with an HTTP status, such as 503, and does nothing.
func Status(code int) Fault { return Fault{instead: &reply{status: code}} }

// ErrorCode answers with an HTTP status and one of Discord's error codes, and does nothing.
func ErrorCode(status, code int) Fault {
	return Fault{instead: new(refuse(status, code, http.StatusText(status)))}
}

// Hang holds the call until the fault is lifted and then carries it out, unless the app has hung up.
func Hang() Fault { return Fault{hang: true} }

// DropReply carries the call out, and closes the connection without an answer.
func DropReply() Fault { return Fault{dropReply: true} }

// StoredThen carries the call out, and answers with an HTTP status, such as 502, all the same.
func StoredThen(status int) Fault { return Fault{afterwards: &reply{status: status}} }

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

// arrive records a call and returns the fault that it meets, which may be the zero one.
func (s *Server) arrive(m Method, c call) injection {
	defer s.edit()()
	s.calls[m]++
	s.transcript.WriteString(string(m) + " " + c.URL.RawQuery + " ")
	s.transcribe(c.body)
	for _, file := range c.uploads {
		s.transcript.WriteString(file.Name + " ")
		s.transcribe(file.Data)
	}
	for _, injected := range s.faults {
		if injected.method == m && injected.left > 0 {
			injected.left--
			if in := s.interactions[c.PathValue("token")]; in != nil {
				in.excused = true
			}
			return *injected
		}
	}
	return injection{}
}

// meet answers with what carryOut returns, unless the fault gets in the way.
func (s *Server) meet(fault injection, w http.ResponseWriter, r *http.Request, carryOut func() reply) {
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
	switch answer := carryOut(); {
	case fault.dropReply:
		panic(http.ErrAbortHandler)
	case fault.afterwards != nil:
		fault.afterwards.write(w)
	default:
		answer.write(w)
	}
}
