package discordtest

import (
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/adapters/internal/chattest"
)

// Fault is a way for a call to go wrong.
type Fault = chattest.Fault

// RateLimited answers 429 with retry_after and Retry-After.
func RateLimited(retryAfter time.Duration) Fault {
	return Fault{Instead: throttled(retryAfter, false).write}
}

// GloballyLimited is RateLimited for the whole bot, and not for one route.
func GloballyLimited(retryAfter time.Duration) Fault {
	return Fault{Instead: throttled(retryAfter, true).write}
}

// Status answers with an HTTP status, such as 503, and does nothing.
func Status(code int) Fault { return Fault{Instead: reply{status: code}.write} }

// ErrorCode answers with an HTTP status and one of Discord's error codes, and does nothing.
func ErrorCode(status, code int) Fault {
	return Fault{Instead: refuse(status, code, http.StatusText(status)).write}
}

// Hang holds the call until the fault is lifted and then carries it out, unless the app has hung up.
func Hang() Fault { return Fault{Hang: true} }

// DropReply carries the call out, and closes the connection without an answer.
func DropReply() Fault { return Fault{Afterwards: chattest.HangUp} }

// StoredThen carries the call out, and answers with an HTTP status, such as 502, all the same.
func StoredThen(status int) Fault { return Fault{Afterwards: reply{status: status}.write} }

// arrive records a call. If a fault hits the call, a late or missing answer is not a violation.
func (s *Server) arrive(m Method, c call) chattest.Arrival {
	defer s.lock.Edit()()
	s.record.Transcribe(string(m)+" "+c.URL.RawQuery+" ", c.body)
	for _, file := range c.uploads {
		s.record.Transcribe(file.Name+" ", file.Data)
	}
	arrival := s.record.Arrive(m)
	if in := s.interactions[c.PathValue("token")]; in != nil && arrival.Faulty {
		in.excused = true
	}
	return arrival
}
