package discordtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/countersign-bot/countersign/adapters/internal/chattest"
)

const (
	defaultHeartbeat = 41250 * time.Millisecond
	maxFrameBytes    = 4096
	dailyIdentifies  = 1000

	socketPath = "/socket/" // clients add a final slash, since Discord's own address has no path
	resumePath = "/resume"
)

const (
	closeUnknownOpcode        = 4001
	closeDecodeError          = 4002
	closeAuthenticationFailed = 4004
	closeAlreadyAuthenticated = 4005
	closeInvalidSequence      = 4007
	closeSessionTimedOut      = 4009
	closeInvalidVersion       = 4012
	closeInvalidIntents       = 4013
)

type gateway struct {
	heartbeat  time.Duration
	spoilers   []Op
	sockets    []*socket
	count      SocketCount
	sessions   map[string]*session
	identifies int
	heartbeats int
	budget     bucket
}

// session outlives its socket, so that it can be resumed.
type session struct {
	events [][]byte // the one at index n has the sequence number n+1
	ended  bool
}

// readySockets returns the sockets that events go to: one for each connected session.
func (g *gateway) readySockets() []*socket {
	return slices.DeleteFunc(slices.Clone(g.sockets), func(c *socket) bool { return c.session == nil })
}

func (s *Server) socketURL(path string) string {
	return "ws" + strings.TrimPrefix(s.web.URL, "http") + path
}

func (s *Server) gatewayAddress(call) reply { return ok(object{"url": s.socketURL(socketPath)}) }

func (s *Server) gatewayAddressAndBudget(call) reply {
	budget := s.identifyBudget()
	return ok(object{"url": s.socketURL(socketPath), "shards": 1, "session_start_limit": object{
		"total": dailyIdentifies, "remaining": budget.remaining, "max_concurrency": 1,
		"reset_after": budget.reset.Sub(s.clock.Now()).Milliseconds(),
	}})
}

func (s *Server) identifyBudget() *bucket {
	s.gateway.budget.renew(s.clock.Now(), dailyIdentifies, 24*time.Hour)
	return &s.gateway.budget
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.socketWorkers.Add(1) // the test server stops waiting for a request once it is upgraded
	defer s.socketWorkers.Done()
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	finished := make(chan struct{})
	defer close(finished)
	s.socketWorkers.Go(func() {
		defer conn.Close()
		select {
		case <-s.closing:
		case <-finished:
		}
	})

	c := s.greet(conn, r.URL)
	for {
		// The allowance is generous, so that a short interval on a busy machine ends no session.
		_ = conn.SetReadDeadline(time.Now().Add(c.heartbeat + 2*chattest.Patience))
		_, frame, err := conn.ReadMessage()
		if err != nil {
			s.forget(c, err)
			return
		}
		s.receive(c, frame)
	}
}

func (s *Server) greet(conn *websocket.Conn, address *url.URL) *socket {
	defer s.lock.Edit()()
	g := &s.gateway
	c := &socket{conn: conn, heartbeat: g.heartbeat, atResumeURL: address.Path == resumePath}
	if len(g.spoilers) > 0 {
		c.spoiler, g.spoilers = g.spoilers[0], g.spoilers[1:]
	}
	c.silent = c.spoiler == NoHello
	g.sockets = append(g.sockets, c)
	g.count.Opened++
	if query := address.Query(); !slices.Contains(versions, query.Get("v")) || query.Get("encoding") != "json" {
		s.expel(c, closeInvalidVersion, "the socket's address must ask for v=9 or v=10, and encoding=json")
	}
	c.send(opHello, object{"heartbeat_interval": c.heartbeat.Milliseconds()})
	return c
}

func (s *Server) forget(c *socket, cause error) {
	defer s.lock.Edit()()
	switch {
	case os.IsTimeout(cause):
		c.close(closeSessionTimedOut)
	case websocket.IsCloseError(cause, websocket.CloseNormalClosure, websocket.CloseGoingAway):
		c.endSession()
	}
	c.silence()
	s.gateway.sockets = slices.DeleteFunc(s.gateway.sockets, func(other *socket) bool { return other == c })
	s.gateway.count.Closed++
}

// handshake is the data of an Identify or a Resume.
type handshake struct {
	Token      string
	Intents    *int
	Properties object
	SessionID  string `json:"session_id"`
	Seq        int
}

func (s *Server) receive(c *socket, sent []byte) {
	defer s.lock.Edit()()
	var frame struct {
		Op Op
		D  json.RawMessage
	}
	var h handshake
	err := json.Unmarshal(sent, &frame)
	isHandshake := frame.Op == opIdentify || frame.Op == opResume
	if isHandshake {
		err = json.Unmarshal(frame.D, &h)
		s.record.Transcribe("", bytes.Replace(sent, []byte(BotToken), nil, 1))
	} else {
		s.record.Transcribe("", sent)
	}
	if frame.Op == opIdentify {
		s.gateway.identifies++
	}

	switch {
	case c.silent:
	case err != nil || len(sent) > maxFrameBytes:
		s.expel(c, closeDecodeError, "a frame must be JSON of at most 4,096 bytes")
	case frame.Op == OpHeartbeat && c.deaf && c.session != nil:
		c.dispatch("USER_UPDATE", s.userObject(BotUserID))
	case frame.Op == OpHeartbeat:
		s.gateway.heartbeats++
		c.send(OpHeartbeatAck, nil)
	case !isHandshake:
		s.expel(c, closeUnknownOpcode, "the fake takes only heartbeats, Identify and Resume")
	case c.session != nil:
		s.expel(c, closeAlreadyAuthenticated, "a socket takes one session")
	case strings.TrimPrefix(h.Token, "Bot ") != BotToken:
		c.close(closeAuthenticationFailed)
	case frame.Op == opIdentify:
		s.identify(c, h)
	default:
		s.resume(c, h)
	}
}

// The methods below need the lock.

func (s *Server) expel(c *socket, code int, rule string) {
	s.record.Violate("gateway: %s", rule)
	c.close(code)
}

func (s *Server) identify(c *socket, h handshake) {
	switch {
	case h.Intents == nil || h.Properties == nil:
		s.expel(c, closeInvalidIntents, "an Identify needs intents and properties")
	case !s.identifyBudget().take():
		s.expel(c, closeAuthenticationFailed, "an Identify beyond the budget resets the bot token")
	case s.buckets != nil && !s.bucket("identify", 1).take():
		c.sendOp(OpInvalidSession)
	case c.survivesSpoiler():
		id := s.newID().String()
		c.session = &session{}
		s.gateway.sessions[id] = c.session
		c.dispatch("READY", object{
			"v": 10, "session_id": id, "resume_gateway_url": s.socketURL(resumePath), "user": s.userObject(BotUserID),
			"guilds":      []object{{"id": GuildID, "unavailable": true}},
			"application": object{"id": ApplicationID, "flags": 0},
		})
	}
}

func (s *Server) resume(c *socket, h handshake) {
	if !c.atResumeURL { // Discord takes it, but warns of more disconnections
		s.record.Violate("gateway: a Resume belongs at the session's resume_gateway_url")
	}
	switch resumed := s.gateway.sessions[h.SessionID]; {
	case resumed == nil || resumed.ended:
		c.sendOp(OpInvalidSession)
	case h.Seq < 0 || h.Seq > len(resumed.events):
		s.expel(c, closeInvalidSequence, "a Resume names an event that was never sent")
	case c.survivesSpoiler():
		for _, other := range s.gateway.sockets {
			if other.session == resumed {
				other.silence()
			}
		}
		c.session = resumed
		for _, missed := range resumed.events[h.Seq:] {
			c.write(websocket.TextMessage, missed)
		}
		c.dispatch("RESUMED", object{})
	}
}

// survivesSpoiler sends the opcode that was to spoil the handshake, if any, and reports whether it goes on.
func (c *socket) survivesSpoiler() bool {
	op := c.spoiler
	if op != 0 {
		c.spoiler = 0
		c.sendOp(op)
	}
	return op != OpReconnect && op != OpInvalidSession
}
