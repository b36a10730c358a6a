package slacktest

import (
	"net/http"
	"time"
)

const (
	responseURLLife = 30 * time.Minute
	responseURLUses = 5
)

// responseURL lets the app answer one press or command.
type responseURL struct {
	userID  string
	clicked Message
	issued  time.Time
	uses    int
}

// newResponseURL needs the lock.
func (s *Server) newResponseURL(userID string, clicked Message) string {
	id := s.newID("R")
	s.responseURLs[id] = &responseURL{userID: userID, clicked: clicked, issued: s.clock.Now()}
	return s.web.URL + "/respond/" + id
}

func (s *Server) serveResponseURL(w http.ResponseWriter, r *http.Request) {
	p, err := readParams(r)
	s.serveCall(w, r, ResponseURL, p, func() reply {
		refused := violation("invalid_payload", "the body must be JSON")
		if err == nil && sentJSON(r) {
			refused = s.respond(s.responseURLs[r.PathValue("id")], p)
		}
		if refused == nil {
			return reply{status: http.StatusOK, body: []byte("ok")}
		}
		s.refused(ResponseURL, refused)
		return reply{status: http.StatusNotFound, body: []byte(refused.code)}
	})
}

func (s *Server) respond(to *responseURL, p params) *refusal {
	switch {
	case to == nil:
		return violation("invalid_url", "no such response_url")
	case s.clock.Since(to.issued) > responseURLLife:
		return refuse("expired_url") // the test moved the clock while the reply was on its way
	case to.uses == responseURLUses:
		return violation("used_url", "a response_url takes %d posts", responseURLUses)
	}
	to.uses++

	var refused *refusal
	switch clicked := to.clicked; {
	case !p.isFalse("replace_original") && !clicked.ephemeral:
		_, refused = s.replace(clicked.Channel, clicked.TS, p)
	case p["response_type"] == "in_channel":
		_, refused = s.publish(clicked.Channel, p)
	default:
		_, refused = s.whisper(clicked.Channel, to.userID, p)
	}
	return refused
}
