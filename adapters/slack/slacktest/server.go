// Package slacktest is a stateful fake of Slack that speaks real HTTP and WebSocket.
//
// A test sets up a workspace, points the app at [Server.APIURL], and then acts as people would: it reads
// messages, presses buttons, fills in forms and types commands. The fake refuses what Slack refuses. A refusal
// that the app brought on itself, such as invalid blocks, a spent trigger or a late acknowledgement, is also a
// violation, and fails the test unless [Server.TakeViolations] has collected it.
//
// Triggers, response URLs, timestamps and rate limits follow the given clock. Signatures, the deadline of an
// acknowledgement and pings follow real time. Every method is safe for concurrent use, but those named Wait
// may stop the test, and so belong on its own goroutine.
package slacktest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"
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
	"channels:read", "groups:read", "channels:history", "groups:history",
}

// patience bounds every wait, in real time.
const patience = 10 * time.Second

// Server is one Slack workspace with the app installed.
type Server struct {
	t       testing.TB
	clock   clockwork.Clock
	web     *httptest.Server
	client  *http.Client  // delivers signed requests
	closing chan struct{} // closed when the test ends
	pumps   sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever the state below may have changed
	serial  int
	lastTS  int64 // microseconds

	install  Install
	scopes   []string
	users    map[string]User
	groups   map[string][]string
	channels map[string]*channel
	uploads  map[string]*upload

	private      map[string][]Message // by user
	modals       map[string]Modal     // by user
	homes        map[string]Message   // by user
	triggers     map[string]*trigger
	responseURLs map[string]*responseURL

	requestURL string // empty in Socket Mode
	tickets    map[string]bool
	sockets    []*socket
	socketLog  SocketCount
	awaited    map[string]chan json.RawMessage // acknowledgements, by envelope

	faults     []*injection
	limiters   map[string]*rate.Limiter // nil while rate limits are off
	calls      map[Method]int
	violations []string
	transcript strings.Builder
}

// Start runs an empty workspace in Socket Mode until the test ends.
func Start(t testing.TB, clock clockwork.Clock) *Server {
	s := &Server{
		t:            t,
		clock:        clock,
		client:       &http.Client{Timeout: ackDeadline, Transport: &http.Transport{DisableKeepAlives: true}},
		closing:      make(chan struct{}),
		changed:      make(chan struct{}),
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
		calls:        map[Method]int{},
	}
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
	s.pumps.Wait()
	for _, violation := range s.TakeViolations() {
		s.t.Errorf("slacktest: the app broke a rule of Slack's: %s", violation)
	}
}

// APIURL is the base of the Web API, with its final slash.
func (s *Server) APIURL() string { return s.web.URL + "/api/" }

// TakeViolations returns the rules that the app has broken, and forgives them.
func (s *Server) TakeViolations() []string {
	defer s.edit()()
	taken := s.violations
	s.violations = nil
	return taken
}

// Transcript is everything that the app ever sent, refused or not, except its tokens where they belong.
// Strings inside JSON appear decoded as well, so that no escape can hide a secret from a search.
func (s *Server) Transcript() string {
	defer s.view()()
	return s.transcript.String()
}

// Calls counts the calls of a method that have arrived, whatever became of them.
func (s *Server) Calls(m Method) int {
	defer s.view()()
	return s.calls[m]
}

// WaitCalls waits until at least n calls of the method have arrived.
func (s *Server) WaitCalls(m Method, n int) {
	s.t.Helper()
	if !s.await(func() bool { return s.Calls(m) >= n }) {
		s.t.Fatalf("slacktest: %s was called %d times, want %d", m, s.Calls(m), n)
	}
}

// view locks the state until the function that it returns is called.
func (s *Server) view() (done func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// edit is like view, and then wakes everyone who waits.
func (s *Server) edit() (done func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

// await reports whether the condition came to hold in time. It calls it unlocked, after each change.
func (s *Server) await(holds func() bool) bool {
	timeout := time.After(patience)
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		}
	}
}

// The methods below need the lock.

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%06d", prefix, s.serial)
}

func (s *Server) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf(format, args...))
}

func (s *Server) transcribe(sent []byte) {
	fmt.Fprintf(&s.transcript, "%s\n", sent)
	for tokens := json.NewDecoder(bytes.NewReader(sent)); ; {
		token, err := tokens.Token()
		if err != nil {
			return
		}
		if text, ok := token.(string); ok && !bytes.Contains(sent, []byte(text)) {
			fmt.Fprintln(&s.transcript, text)
		}
	}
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
