package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
)

const (
	// writeTimeout is as long as Slack waits for an acknowledgement.
	writeTimeout = 3 * time.Second
	// noticePeriod is how long a socket is still served after Slack has announced its end. Clicks may arrive
	// on it until Slack closes it, about ten seconds later.
	noticePeriod = 15 * time.Second
	// pingsPerSilence lets two pings go unanswered before a socket is given up.
	pingsPerSilence = 3
)

// disconnectError is the reason that Slack gave for ending a socket.
type disconnectError string

func (e disconnectError) Error() string {
	text := "disconnected by Slack: " + string(e)
	switch e {
	case "link_disabled":
		return text + ": turn Socket Mode on in the app's settings"
	case "too_many_websockets":
		return text + ": give each deployment a Slack app of its own"
	default:
		return text
	}
}

func (e disconnectError) routine() bool { return e == "warning" || e == "refresh_requested" }

// socket is one Socket Mode connection.
type socket struct {
	conn       *websocket.Conn
	maxSilence time.Duration
	log        *slog.Logger

	handlers sync.WaitGroup
	writing  sync.Mutex
}

// dialSocket returns a socket on which Slack has said hello.
func dialSocket(ctx context.Context, address string, maxSilence time.Duration, log *slog.Logger) (*socket, error) {
	conn, err := outbound.DialSocket(ctx, address, maxSilence)
	if err != nil {
		return nil, fmt.Errorf("open the socket: %w", err)
	}
	s := &socket{conn: conn, maxSilence: maxSilence, log: log}
	conn.SetReadLimit(maxDelivery)

	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	first, err := s.read()
	if err == nil && first.Type != socketmode.RequestTypeHello {
		err = disconnectError(first.Reason)
	}
	if err != nil {
		s.close()
		return nil, err
	}

	answerPing := conn.PingHandler()
	conn.SetPingHandler(func(data string) error { return errors.Join(s.heard(), answerPing(data)) })
	conn.SetPongHandler(func(string) error { return s.heard() })
	return s, nil
}

// serve handles envelopes, each in its own goroutine, until the socket fails or ctx ends. If Slack announces
// the end beforehand, serve sends the reason to notices, once, and carries on.
func (s *socket) serve(ctx context.Context, interactions *interactions, notices chan<- error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	frames := make(chan socketmode.Request)
	go func() { stop(s.readInto(ctx, frames)) }()

	pings := time.NewTicker(s.maxSilence / pingsPerSilence)
	defer pings.Stop()
	var notice error
	var noticeOver <-chan time.Time
	for {
		select {
		case frame := <-frames:
			switch {
			case frame.EnvelopeID != "":
				s.handlers.Go(func() { s.answer(ctx, frame, interactions) })
			case frame.Type == socketmode.RequestTypeDisconnect && notice == nil:
				notice, noticeOver = disconnectError(frame.Reason), time.After(noticePeriod)
				notices <- notice
			}
		case <-pings.C:
			// A ping that fails shows as silence.
			_ = s.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout))
		case <-noticeOver:
			return notice
		case <-ctx.Done():
			return cmp.Or(notice, context.Cause(ctx))
		}
	}
}

// close lets the clicks in hand be acknowledged first.
func (s *socket) close() {
	s.handlers.Wait()
	_ = s.conn.Close()
}

func (s *socket) readInto(ctx context.Context, frames chan<- socketmode.Request) error {
	for {
		frame, err := s.read()
		if err != nil {
			return err
		}
		select {
		case frames <- frame:
		case <-ctx.Done():
			return nil
		}
	}
}

// read returns the next frame that makes sense.
func (s *socket) read() (socketmode.Request, error) {
	for {
		if err := s.heard(); err != nil {
			return socketmode.Request{}, err
		}
		_, data, err := s.conn.ReadMessage()
		if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
			err = fmt.Errorf("the socket was silent for %s", s.maxSilence)
		}
		if err != nil {
			return socketmode.Request{}, err
		}
		var frame socketmode.Request
		if err = json.Unmarshal(data, &frame); err == nil {
			return frame, nil
		}
		s.log.Warn("cannot read a frame from Slack", "error", err)
	}
}

// heard starts the count of silence afresh.
func (s *socket) heard() error {
	return s.conn.SetReadDeadline(time.Now().Add(s.maxSilence))
}

// answer acknowledges every envelope that it can read, even of a kind that we have no use for, so that Slack
// does not send it again. One that it cannot read goes unacknowledged, so that the user sees it fail.
func (s *socket) answer(ctx context.Context, envelope socketmode.Request, interactions *interactions) {
	payload, err := dispatch(ctx, envelope, interactions)
	if err != nil {
		s.log.Warn("cannot read an envelope from Slack", "error", err)
		return
	}
	if err := s.write(socketmode.Response{EnvelopeID: envelope.EnvelopeID, Payload: payload}); err != nil {
		s.log.Warn("cannot acknowledge an envelope from Slack", "error", err)
	}
}

// dispatch returns what the envelope's acknowledgement carries, if anything.
func dispatch(ctx context.Context, envelope socketmode.Request, interactions *interactions) (ack any, err error) {
	switch envelope.Type {
	case socketmode.RequestTypeInteractive:
		return interactions.handle(ctx, envelope.Payload)
	case socketmode.RequestTypeSlashCommands:
		var typed slashCommand
		if err := json.Unmarshal(envelope.Payload, &typed); err != nil {
			return nil, fmt.Errorf("read the command: %w", err)
		}
		return interactions.command(ctx, typed)
	case socketmode.RequestTypeEventsAPI:
		_, err := interactions.event(ctx, envelope.Payload)
		return nil, err
	default:
		return nil, nil
	}
}

func (s *socket) write(ack socketmode.Response) error {
	var frame bytes.Buffer
	if err := compactEncoder(&frame).Encode(ack); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	return s.conn.WriteMessage(websocket.TextMessage, frame.Bytes())
}
