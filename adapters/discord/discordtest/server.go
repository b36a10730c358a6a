// Package discordtest is a stateful fake of Discord that speaks real HTTP and WebSocket.
//
// A test sets up a guild, points the app at [Server.APIURL], and then acts as people would: it reads
// messages, presses buttons, fills in forms and gives commands. The fake refuses what Discord refuses. A
// refusal that the app brought on itself, such as an embed that is too long or a late callback, is also a
// violation, and fails the test unless [Server.TakeViolations] has collected it.
//
// Bodies are held to Discord's documented limits and, if COUNTERSIGN_TEST_DATA names a folder with
// discord/openapi.json, to that description too. Ids must be decimal numbers, as Discord's are.
//
// Ids, interaction tokens, nonces, rate limits and the Identify budget follow the given clock. Signatures,
// heartbeats and the deadline of a callback follow real time. Every method is safe for concurrent use, but
// those named Wait may stop the test, and so belong on its own goroutine.
package discordtest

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
)

// The app's credentials and ids.
const (
	BotToken = "discordtest.bot.token"

	ApplicationID = "900000000000000001"
	GuildID       = "900000000000000002"
	BotUserID     = "900000000000000003"
)

// patience bounds every wait, in real time.
const patience = 10 * time.Second

// Server is one Discord guild with the app installed.
type Server struct {
	t       testing.TB
	clock   clockwork.Clock
	schemas schemas
	web     *httptest.Server
	client  *http.Client  // delivers signed requests
	closing chan struct{} // closed when the test ends
	pumps   sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever the state below may have changed
	lastID  snowflake

	users        map[string]User
	channels     map[string]*channel
	messages     []*storedMessage // public and private, oldest first
	modals       map[string]Modal // by user
	commands     []Command
	interactions map[string]*interaction // by token

	endpointURL string // empty while interactions go by the Gateway
	gateway     gateway

	faults     []*injection
	buckets    map[string]*bucket // nil while rate limits are off
	calls      map[Method]int
	violations []string
	transcript strings.Builder
}

// Start runs an empty guild, whose interactions go by the Gateway, until the test ends.
func Start(t testing.TB, clock clockwork.Clock) *Server {
	t.Helper()
	s := &Server{
		t:            t,
		clock:        clock,
		schemas:      loadSchemas(t),
		client:       &http.Client{Timeout: callbackDeadline, Transport: &http.Transport{DisableKeepAlives: true}},
		closing:      make(chan struct{}),
		changed:      make(chan struct{}),
		users:        map[string]User{BotUserID: {ID: BotUserID, Name: "countersign", Kind: Bot, Roles: []string{botRoleID}}},
		channels:     map[string]*channel{},
		modals:       map[string]Modal{},
		interactions: map[string]*interaction{},
		gateway:      gateway{heartbeat: defaultHeartbeat, sessions: map[string]*session{}},
		calls:        map[Method]int{},
	}
	s.web = httptest.NewServer(s.routes())
	t.Cleanup(s.stop)
	return s
}

func (s *Server) stop() {
	close(s.closing)
	s.web.Close()
	s.pumps.Wait()
	for _, violation := range s.TakeViolations() {
		s.t.Errorf("discordtest: the app broke a rule of Discord's: %s", violation)
	}
}

// APIURL is the base of the REST API, without a final slash.
func (s *Server) APIURL() string { return s.web.URL + "/api/v10" }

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
	if !s.await(patience, func() bool { return s.Calls(m) >= n }) {
		s.t.Fatalf("discordtest: %s was called %d times, want %d", m, s.Calls(m), n)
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
func (s *Server) await(limit time.Duration, holds func() bool) bool {
	timeout := time.After(limit)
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

func (s *Server) newID() snowflake {
	s.lastID = max(s.lastID+1, snowflakeAt(s.clock.Now()))
	return s.lastID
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
