package slacktest

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets  = 10
	maxAckBytes = 20_480
	// pingInterval is far shorter than Slack's, so that a test can give up on a silent socket quickly.
	pingInterval = 50 * time.Millisecond
)

// DisconnectReason is why Slack ends a socket.
type DisconnectReason string

// The reasons. After a Warning the socket stays open and in use; after the others the fake closes it.
const (
	Warning           DisconnectReason = "warning"
	RefreshRequested  DisconnectReason = "refresh_requested"
	LinkDisabled      DisconnectReason = "link_disabled"
	TooManyWebsockets DisconnectReason = "too_many_websockets"
)

// SocketCount counts the sockets that were ever greeted, and those of them that either side has closed.
type SocketCount struct{ Opened, Closed int }

type socket struct {
	conn    *websocket.Conn
	silent  atomic.Bool
	closed  chan struct{}
	writing sync.Mutex
}

// send ignores failure, which the socket's reader notices.
func (c *socket) send(kind int, data []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if !c.silent.Load() {
		_ = c.conn.SetWriteDeadline(time.Now().Add(ackDeadline))
		_ = c.conn.WriteMessage(kind, data)
	}
}

func (c *socket) disconnect(reason DisconnectReason) {
	c.send(websocket.TextMessage, object{"type": "disconnect", "reason": reason}.encode())
	if reason != Warning {
		c.send(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""))
		c.silent.Store(true)
	}
}

// Sockets counts the app's sockets.
func (s *Server) Sockets() SocketCount {
	defer s.lock.View()()
	return s.socketLog
}

// WaitSockets waits until at least that many sockets have been opened and closed.
func (s *Server) WaitSockets(opened, closed int) {
	s.t.Helper()
	reached := func() bool {
		count := s.Sockets()
		return count.Opened >= opened && count.Closed >= closed
	}
	if !s.lock.Await(reached) {
		s.t.Fatalf("slacktest: sockets are %+v, want %+v", s.Sockets(), SocketCount{opened, closed})
	}
}

// WaitAcks waits until the app has sent that many frames in acknowledgement, whatever became of them.
func (s *Server) WaitAcks(n int) {
	s.t.Helper()
	count := func() int {
		defer s.lock.View()()
		return s.acks
	}
	if !s.lock.Await(func() bool { return count() >= n }) {
		s.t.Fatalf("slacktest: there were %d acknowledgements, want %d", count(), n)
	}
}

// Silence makes the open sockets go dead without closing them: they send nothing and answer no ping.
// New sockets work.
func (s *Server) Silence() {
	for _, c := range s.liveSockets() {
		c.silent.Store(true)
	}
}

// Disconnect tells each open socket that it is going to end.
func (s *Server) Disconnect(reason DisconnectReason) {
	for _, c := range s.liveSockets() {
		c.disconnect(reason)
	}
}

// TurnSocketsAway has new sockets closed for that reason, without a greeting, until lift is called.
func (s *Server) TurnSocketsAway(reason DisconnectReason) (lift func()) {
	defer s.lock.Edit()()
	s.refusingSockets = reason
	return func() { s.TurnSocketsAway("") }
}

// SendFrame writes a frame, as it is, to each open socket.
func (s *Server) SendFrame(frame []byte) {
	for _, c := range s.liveSockets() {
		c.send(websocket.TextMessage, frame)
	}
}

func (s *Server) liveSockets() []*socket {
	defer s.lock.View()()
	return slices.DeleteFunc(slices.Clone(s.sockets), func(c *socket) bool { return c.silent.Load() })
}

// sendEnvelope sends the payload over any one socket, as Slack does, and waits for its acknowledgement.
func (s *Server) sendEnvelope(kind string, payload json.RawMessage) Ack {
	var live []*socket
	connected := func() bool {
		live = s.liveSockets()
		return len(live) > 0
	}
	if !s.lock.Await(connected) {
		return Ack{Err: errors.New("the app has no socket open")}
	}
	c := live[rand.N(len(live))]

	done := s.lock.Edit()
	id := s.newID("envelope-")
	acked := make(chan json.RawMessage, 1)
	s.awaited[id] = acked
	done()

	envelope := object{"type": kind, "envelope_id": id, "payload": payload, "accepts_response_payload": true}
	c.send(websocket.TextMessage, envelope.encode())
	select {
	case body := <-acked:
		return Ack{Status: http.StatusOK, Body: body}
	case <-c.closed:
	case <-time.After(ackDeadline):
		if !c.silent.Load() {
			return Ack{Err: errLateAck}
		}
	}
	if len(acked) > 0 { // it came just before the end
		return Ack{Status: http.StatusOK, Body: <-acked}
	}
	return Ack{Err: errors.New("the socket ended before the acknowledgement")}
}

func (s *Server) openConnection(params) (object, *refusal) {
	ticket := s.newID("ticket-")
	s.tickets[ticket] = true
	return object{"url": "ws" + strings.TrimPrefix(s.web.URL, "http") + "/link?ticket=" + ticket}, nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !s.redeem(r.URL.Query().Get("ticket")) {
		http.Error(w, "invalid ticket", http.StatusUnauthorized)
		return
	}
	s.socketWorkers.Add(1) // the test server stops waiting for a request once it is upgraded
	defer s.socketWorkers.Done()
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	defer conn.Close()

	c := &socket{conn: conn, closed: make(chan struct{})}
	if refusal := s.greet(c); refusal != "" {
		c.disconnect(refusal)
		return
	}
	defer s.forget(c)
	s.socketWorkers.Go(func() { s.ping(c) })
	s.readFrames(c)
}

// readFrames returns when the app closes the socket.
func (s *Server) readFrames(c *socket) {
	for {
		f, err := readFrame(c.conn.NetConn())
		if err != nil {
			return
		}
		switch f.opcode {
		case websocket.CloseMessage:
			return
		case websocket.PingMessage:
			c.send(websocket.PongMessage, f.payload)
		case websocket.TextMessage:
			s.takeAck(f)
		}
	}
}

func (s *Server) redeem(ticket string) bool {
	defer s.lock.Edit()()
	valid := s.tickets[ticket]
	if !valid {
		s.record.Violate("a socket's address works once")
	}
	delete(s.tickets, ticket)
	return valid
}

// greet says hello under the lock, so that no envelope can overtake it, or returns why it will not.
func (s *Server) greet(c *socket) (refusal DisconnectReason) {
	defer s.lock.Edit()()
	if s.refusingSockets != "" {
		return s.refusingSockets
	}
	if len(s.sockets) == maxSockets {
		s.record.Violate("an app may have %d sockets", maxSockets)
		return TooManyWebsockets
	}
	s.sockets = append(s.sockets, c)
	s.socketLog.Opened++
	hello := object{"type": "hello", "num_connections": len(s.sockets), "connection_info": object{"app_id": AppID}}
	c.send(websocket.TextMessage, hello.encode())
	return ""
}

func (s *Server) forget(c *socket) {
	defer s.lock.Edit()()
	s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == c })
	s.socketLog.Closed++
	close(c.closed)
}

func (s *Server) ping(c *socket) {
	for {
		select {
		case <-time.After(pingInterval):
			c.send(websocket.PingMessage, nil)
		case <-s.closing:
			_ = c.conn.Close()
			return
		case <-c.closed:
			return
		}
	}
}

func (s *Server) takeAck(f frame) {
	defer s.lock.Edit()()
	s.acks++
	s.record.Transcribe("", f.payload)
	var ack struct {
		EnvelopeID string          `json:"envelope_id"`
		Payload    json.RawMessage `json:"payload"`
	}
	switch {
	case !f.final:
		s.record.Violate("an acknowledgement in fragments is dropped")
	case len(f.payload) >= maxAckBytes:
		s.record.Violate("an acknowledgement of %d bytes is dropped", len(f.payload))
	case json.Unmarshal(f.payload, &ack) != nil || ack.EnvelopeID == "":
		s.record.Violate("the frame %q is no acknowledgement", f.payload)
	case s.awaited[ack.EnvelopeID] != nil:
		s.awaited[ack.EnvelopeID] <- ack.Payload
		delete(s.awaited, ack.EnvelopeID)
	}
}
