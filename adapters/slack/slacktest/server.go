// Package slacktest is a stateful fake of Slack that speaks real HTTP and WebSocket.
//
// A test sets up a workspace, points the app at [Server.APIURL], and then acts as people would: it reads
// messages, presses buttons, fills in forms and types commands. The fake refuses what Slack refuses. A refusal
// that the app brought on itself, such as invalid blocks, a spent trigger or a late acknowledgement, is also a
// violation, and fails the test unless TakeViolations has collected it.
//
// Triggers, response URLs, timestamps and rate limits follow the given clock. Signatures, the deadline of an
// acknowledgement and pings follow real time. Every method is safe for concurrent use, but those named Wait
// may stop the test, and so belong on its own goroutine.
package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/adapters/internal/chattest"
)

// The app's credentials and ids.
const (
	BotToken      = "xoxb-slacktest-bot"
	AppToken      = "xapp-slacktest-app"
	SigningSecret = "slacktest-signing-secret"

	TeamID       = "T0HOME"
	EnterpriseID = "E0HOME"
	AppID        = "A0APP"
	BotID        = "B0APP"
	BotUserID    = "U0APP"
)

var allScopes = []string{
	"chat:write", "files:write", "commands", "users:read", "usergroups:read",
	"channels:read", "groups:read", "channels:history", "groups:history", "im:write", "im:history",
}

// Server is one Slack workspace with the app installed.
type Server struct {
	*chattest.Witness[Method]

	t             testing.TB
	clock         clockwork.Clock
	web           *httptest.Server
	client        *http.Client  // delivers signed requests
	closing       chan struct{} // closed when the test ends
	socketWorkers sync.WaitGroup

	lock   chattest.Lock // guards all that follows
	record chattest.Recorder[Method]
	serial int
	lastTS int64 // microseconds

	install Install
	scopes  []string
	// noMessagesTab is set while the app takes no direct messages.
	noMessagesTab bool
	users         map[string]User
	groups        map[string][]string
	channels      map[string]*channel
	uploads       map[string]*upload

	private      map[string][]Message // by user
	modals       map[string]Modal     // by user
	homes        map[string]Message   // by user
	triggers     map[string]*trigger
	responseURLs map[string]*responseURL

	requestURL      string // empty in Socket Mode
	tickets         map[string]bool
	sockets         []*socket
	socketLog       SocketCount
	acks            int
	refusingSockets DisconnectReason                // empty while new sockets are welcome
	awaited         map[string]chan json.RawMessage // acknowledgements, by envelope

	limiters  map[string]*rate.Limiter
	unlimited []Method
}

// Start runs an empty workspace in Socket Mode until the test ends.
func Start(t testing.TB, clock clockwork.Clock) *Server {
	s := &Server{
		t:            t,
		clock:        clock,
		client:       &http.Client{Timeout: ackDeadline, Transport: &http.Transport{DisableKeepAlives: true}},
		closing:      make(chan struct{}),
		scopes:       allScopes,
		users:        map[string]User{BotUserID: {ID: BotUserID, Name: "countersign", Kind: Bot}},
		groups:       map[string][]string{},
		channels:     map[string]*channel{},
		uploads:      map[string]*upload{},
		private:      map[string][]Message{},
		modals:       map[string]Modal{},
		homes:        map[string]Message{},
		triggers:     map[string]*trigger{},
		responseURLs: map[string]*responseURL{},
		tickets:      map[string]bool{},
		awaited:      map[string]chan json.RawMessage{},
		limiters:     map[string]*rate.Limiter{},
	}
	s.record = chattest.NewRecorder[Method](t, "Slack", &s.lock, s.closing)
	s.Witness = s.record.Witness
	routes := http.NewServeMux()
	routes.HandleFunc("/api/{method}", s.serveMethod)
	routes.HandleFunc("POST /respond/{id}", s.serveResponseURL)
	routes.HandleFunc("POST /upload/{id}", s.serveUpload)
	routes.HandleFunc("GET /link", s.serveSocket)
	s.web = httptest.NewServer(routes)
	t.Cleanup(s.stop)
	return s
}

func (s *Server) stop() {
	close(s.closing)
	s.web.Close()
	s.socketWorkers.Wait()
}

// APIURL is the base of the Web API, with its final slash.
func (s *Server) APIURL() string { return s.web.URL + "/api/" }

// newID needs the lock.
func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%06d", prefix, s.serial)
}

// object is JSON that the fake sends. It shares no types with the app, so that it cannot share their mistakes.
type object map[string]any

func (o object) encode() []byte {
	encoded, err := json.Marshal(o)
	if err != nil {
		panic(err) // the fake builds objects from strings, numbers and JSON that it has checked
	}
	return encoded
}
