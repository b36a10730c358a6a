package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/gorilla/websocket"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
)

const (
	// gatewayQuery is in none of the addresses that Discord gives, and a Resume needs the same as its Identify.
	gatewayQuery = "v=10&encoding=json"
	writeTimeout = 3 * time.Second
)

type opcode int

const (
	opDispatch       opcode = 0
	opHeartbeat      opcode = 1
	opIdentify       opcode = 2
	opResume         opcode = 6
	opReconnect      opcode = 7
	opInvalidSession opcode = 9
	opHello          opcode = 10
	opHeartbeatAck   opcode = 11
)

// frame is what the Gateway sends.
type frame struct {
	Op       opcode          `json:"op"`
	Data     json.RawMessage `json:"d"`
	Sequence *int64          `json:"s"`
	Type     string          `json:"t"`
}

// socket is one connection to the Gateway. One goroutine may send on it.
type socket struct {
	conn       *websocket.Conn
	maxSilence time.Duration
	frames     chan frame
	failed     chan error // after the last frame
}

// dialSocket returns a socket that closes when the returned function is called. That sends no close frame,
// and so leaves the session open to a Resume.
func dialSocket(ctx context.Context, address string, maxSilence time.Duration) (_ *socket, hangUp func(), _ error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, nil, fmt.Errorf("read the Gateway's address: %w", err)
	}
	target.RawQuery = gatewayQuery
	conn, err := outbound.DialSocket(ctx, target.String(), min(maxHandshake, maxSilence))
	if err != nil {
		return nil, nil, classify("open the Gateway", err)
	}
	conn.SetReadLimit(maxDelivery)
	s := &socket{conn: conn, maxSilence: maxSilence, frames: make(chan frame), failed: make(chan error, 1)}
	ctx, stop := context.WithCancel(ctx)
	go s.read(ctx)
	hangUp = func() {
		stop()
		_ = conn.Close()
	}
	return s, hangUp, nil
}

func (s *socket) read(ctx context.Context) {
	for {
		var f frame
		if err := s.conn.ReadJSON(&f); err != nil {
			s.failed <- err
			return
		}
		select {
		case s.frames <- f:
		case <-ctx.Done():
			return
		}
	}
}

func (s *socket) send(op opcode, data any) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // never fails
	return s.conn.WriteJSON(struct {
		Op   opcode `json:"op"`
		Data any    `json:"d"`
	}{op, data})
}

// endSession tells Discord that no Resume will follow, so that it stops keeping events for one.
func (s *socket) endSession() {
	goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
	_ = s.conn.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(writeTimeout)) // or else it times out
}
