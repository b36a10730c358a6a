package slacktest

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/adapters/internal/chattest"
)

// Fault is a way for a call to go wrong.
type Fault = chattest.Fault

// RateLimited answers 429 with Retry-After.
func RateLimited(retryAfter time.Duration) Fault { return Fault{Instead: throttled(retryAfter).write} }

// Status answers with an HTTP status, such as 503, and does nothing.
func Status(code int) Fault { return Fault{Instead: reply{status: code}.write} }

// ErrorCode answers 200 with one of Slack's error codes, and does nothing.
func ErrorCode(code string) Fault { return Fault{Instead: refuse(code).reply().write} }

// Body answers 200 with exactly that body, and does nothing.
func Body(body string) Fault {
	return Fault{Instead: reply{status: http.StatusOK, body: []byte(body)}.write}
}

// Hang holds the call until the fault is lifted and then carries it out, unless the app has hung up.
func Hang() Fault { return Fault{Hang: true} }

// DropReply carries the call out, and closes the connection without an answer.
func DropReply() Fault { return Fault{Afterwards: chattest.HangUp} }

// serveCall records a call and, unless a fault gets in the way, answers with what carryOut returns under the lock.
func (s *Server) serveCall(w http.ResponseWriter, r *http.Request, m Method, p params, carryOut func() reply) {
	s.arrive(m, p).Serve(w, r, func() chattest.Reply {
		defer s.lock.Edit()()
		return carryOut().write
	})
}

func (s *Server) arrive(m Method, p params) chattest.Arrival {
	defer s.lock.Edit()()
	for _, name := range slices.Sorted(maps.Keys(p)) {
		s.record.Transcribe(string(m)+" "+name+"=", []byte(p[name]))
	}
	return s.record.Arrive(m)
}
