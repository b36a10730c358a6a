package discordtest

import (
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

// Op is an opcode of the Gateway.
type Op int

// The opcodes that a test can have the fake send.
const (
	OpHeartbeat      Op = 1
	OpReconnect      Op = 7
	OpInvalidSession Op = 9
	OpHeartbeatAck   Op = 11

	// NoHello is no opcode: it has [Server.SpoilNextHandshake] leave the socket silent from the start.
	NoHello Op = -1
)

const (
	opDispatch Op = 0
	opIdentify Op = 2
	opResume   Op = 6
	opHello    Op = 10
)

// SocketCount counts the sockets that were ever opened, and those of them that either side has closed.
type SocketCount struct{ Opened, Closed int }

// SetHeartbeat sets the interval that new sockets are asked to keep.
func (s *Server) SetHeartbeat(interval time.Duration) {
	defer s.lock.Edit()()
	s.gateway.heartbeat = interval
}

// SetIdentifyBudget sets how many Identifies are left, and when there will be 1,000 again.
func (s *Server) SetIdentifyBudget(remaining int, resetAfter time.Duration) {
	defer s.lock.Edit()()
	s.gateway.budget = bucket{remaining, s.clock.Now().Add(resetAfter)}
}

// Identifies counts the Identify frames that have arrived, whatever became of them.
func (s *Server) Identifies() int {
	defer s.lock.View()()
	return s.gateway.identifies
}

// Sessions counts the sessions that are live, or could be resumed.
func (s *Server) Sessions() (open int) {
	defer s.lock.View()()
	for _, session := range s.gateway.sessions {
		if !session.ended {
			open++
		}
	}
	return open
}

// Sockets counts the app's sockets.
func (s *Server) Sockets() SocketCount {
	defer s.lock.View()()
	return s.gateway.count
}

// WaitSockets waits until at least that many sockets have been opened and closed.
func (s *Server) WaitSockets(opened, closed int) {
	s.t.Helper()
	reached := func() bool {
		count := s.Sockets()
		return count.Opened >= opened && count.Closed >= closed
	}
	if !s.lock.Await(reached) {
		s.t.Fatalf("discordtest: sockets are %+v, want %+v", s.Sockets(), SocketCount{opened, closed})
	}
}

// WaitReady waits until a live socket has been sent READY or RESUMED.
func (s *Server) WaitReady() {
	s.t.Helper()
	connected := func() bool {
		defer s.lock.View()()
		return len(s.gateway.readySockets()) > 0
	}
	if !s.lock.Await(connected) {
		s.t.Fatal("discordtest: the app has no Gateway session ready")
	}
}

// SpoilNextHandshake answers the next socket's Identify or Resume with the opcode. After 7 or 9 no READY
// follows. Each call spoils one more socket.
func (s *Server) SpoilNextHandshake(op Op) {
	defer s.lock.Edit()()
	s.gateway.spoilers = append(s.gateway.spoilers, op)
}

// Silence makes the open sockets go dead without closing them: they send nothing and acknowledge no
// heartbeat. New sockets work.
func (s *Server) Silence() { s.eachSocket((*socket).silence) }

// Deafen makes the open sockets answer each heartbeat with an event, and never with an acknowledgement. New sockets
// work.
func (s *Server) Deafen() { s.eachSocket(func(c *socket) { c.deaf = true }) }

// WaitHeartbeats waits until that many heartbeats have been acknowledged.
func (s *Server) WaitHeartbeats(n int) {
	s.t.Helper()
	reached := func() bool {
		defer s.lock.View()()
		return s.gateway.heartbeats >= n
	}
	if !s.lock.Await(reached) {
		s.t.Fatalf("discordtest: the app sent fewer than %d heartbeats", n)
	}
}

// SendOp sends the opcode on each open socket. After 7 its session can be resumed; after 9 it cannot.
func (s *Server) SendOp(op Op) { s.eachSocket(func(c *socket) { c.sendOp(op) }) }

// CloseWith closes each open socket with the code. After 4007 or 4009 its session cannot be resumed.
func (s *Server) CloseWith(code int) { s.eachSocket(func(c *socket) { c.close(code) }) }

func (s *Server) eachSocket(do func(*socket)) {
	defer s.lock.Edit()()
	for _, c := range s.gateway.sockets {
		if !c.silent {
			do(c)
		}
	}
}

// socket is one connection to the Gateway. Its methods need the server's lock, which also orders its writes.
type socket struct {
	conn        *websocket.Conn
	heartbeat   time.Duration
	spoiler     Op       // zero for a sound handshake
	session     *session // nil unless it is ready for events
	silent      bool
	deaf        bool
	atResumeURL bool
	carried     []*interaction
}

// write ignores failure, which the socket's reader notices.
func (c *socket) write(kind int, data []byte) {
	if !c.silent {
		_ = c.conn.SetWriteDeadline(time.Now().Add(callbackDeadline))
		_ = c.conn.WriteMessage(kind, data)
	}
}

func (c *socket) send(op Op, data any) {
	c.write(websocket.TextMessage, encode(object{"op": op, "d": data, "s": nil, "t": nil}))
}

func (c *socket) dispatch(event string, data any) {
	frame := encode(object{"op": opDispatch, "d": data, "s": len(c.session.events) + 1, "t": event})
	c.session.events = append(c.session.events, frame)
	c.write(websocket.TextMessage, frame)
}

func (c *socket) sendOp(op Op) {
	switch op {
	case OpInvalidSession:
		c.send(op, false)
		c.endSession()
	case OpReconnect:
		c.send(op, nil)
		c.detach()
	default:
		c.send(op, nil)
	}
}

func (c *socket) close(code int) {
	c.write(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
	if slices.Contains([]int{closeInvalidSequence, closeSessionTimedOut}, code) {
		c.endSession()
	}
	c.silence()
}

func (c *socket) silence() {
	c.silent = true
	c.detach()
}

func (c *socket) endSession() {
	if c.session != nil {
		c.session.ended = true
	}
	c.detach()
}

// detach stops the socket's events. Those on their way may never reach the app.
func (c *socket) detach() {
	for _, in := range c.carried {
		in.excused = true
	}
	c.session = nil
	c.carried = nil
}
