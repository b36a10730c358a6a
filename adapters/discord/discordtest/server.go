// Package discordtest is a stateful fake of Discord that speaks real HTTP and WebSocket.
//
// A test sets up a guild, points the app at [Server.APIURL], and then acts as people would: it reads
// messages, presses buttons, fills in forms and gives commands. The fake refuses what Discord refuses. A
// refusal that the app brought on itself, such as an embed that is too long or a late callback, is also a
// violation, and fails the test unless TakeViolations has collected it.
//
// Bodies are held to Discord's documented limits and, if COUNTERSIGN_TEST_DATA names a folder with
// discord/openapi.json, to that description too. Ids must be decimal numbers, as Discord's are.
//
// Ids, interaction tokens, nonces, rate limits and the Identify budget follow the given clock. Signatures,
// heartbeats and the deadline of a callback follow real time. Every method is safe for concurrent use, but
// those named Wait may stop the test, and so belong on its own goroutine.
package discordtest

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/internal/chattest"
)

// The app's credentials and ids.
const (
	BotToken = "discordtest.bot.token"

	ApplicationID = "900000000000000001"
	GuildID       = "900000000000000002"
	BotUserID     = "900000000000000003"
)

// Server is one Discord guild with the app installed.
type Server struct {
	*chattest.Witness[Method]

	t             testing.TB
	clock         clockwork.Clock
	schemas       schemas
	web           *httptest.Server
	client        *http.Client  // delivers signed requests
	closing       chan struct{} // closed when the test ends
	socketWorkers sync.WaitGroup

	lock   chattest.Lock // guards all that follows
	record chattest.Recorder[Method]
	lastID snowflake

	users        map[string]User
	channels     map[string]*channel
	messages     []*storedMessage // public and private, oldest first
	modals       map[string]Modal // by user
	commands     []Command
	interactions map[string]*interaction // by token

	endpointURL string // empty while interactions go by the Gateway
	gateway     gateway

	buckets map[string]*bucket // nil while rate limits are off
}

// Start runs an empty guild, whose interactions go by the Gateway, until the test ends.
func Start(t testing.TB, clock clockwork.Clock) *Server {
	t.Helper()
	s := &Server{
		t:       t,
		clock:   clock,
		schemas: loadSchemas(t),
		client:  &http.Client{Timeout: callbackDeadline, Transport: &http.Transport{DisableKeepAlives: true}},
		closing: make(chan struct{}),
		users: map[string]User{
			BotUserID: {ID: BotUserID, Name: "countersign", Kind: Bot, Roles: []string{botRoleID}},
		},
		channels:     map[string]*channel{},
		modals:       map[string]Modal{},
		interactions: map[string]*interaction{},
		gateway:      gateway{heartbeat: defaultHeartbeat, sessions: map[string]*session{}},
	}
	s.record = chattest.NewRecorder[Method](t, "Discord", &s.lock, s.closing)
	s.Witness = s.record.Witness
	s.web = httptest.NewServer(s.routes())
	t.Cleanup(s.stop)
	return s
}

func (s *Server) stop() {
	close(s.closing)
	s.web.Close()
	s.socketWorkers.Wait()
}

// APIURL is the base of the REST API, without a final slash.
func (s *Server) APIURL() string { return s.web.URL + "/api/v10" }

// newID needs the lock.
func (s *Server) newID() snowflake {
	s.lastID = max(s.lastID+1, snowflakeAt(s.clock.Now()))
	return s.lastID
}
