package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-bot/countersign/bot/chatkit"
)

// flushTime lets the last acknowledgements leave at shutdown. The client queues them, and never says when
// they are out.
const flushTime = 100 * time.Millisecond

var (
	errSocketEnded = errors.New("the socket was closed or went silent, and another is being opened")
	// The client does not pass on Slack's reason, so this names the two that Slack gives.
	errNoGreeting = errors.New("a new socket was closed without a greeting: " +
		"turn Socket Mode on in the app's settings, and give each deployment a Slack app of its own")
)

// session handles the events of one Socket Mode client.
type session struct {
	link         *link
	client       *socketmode.Client
	interactions *interactions
	retries      *chatkit.Retries

	greeted  bool // Slack has said hello on the current socket
	handlers sync.WaitGroup
}

// run returns when an attempt to connect fails or ctx ends, once the clicks in hand have been seen through.
func (s *session) run(ctx context.Context) error {
	// The socket outlives ctx, so that those clicks can be acknowledged.
	connected, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer s.handlers.Wait()
	defer hangUp()
	stopped := make(chan error, 1)
	go func() { stopped <- s.client.RunContext(connected) }()

	for {
		select {
		case event := <-s.client.Events:
			if err := s.handle(connected, event); err != nil {
				return err
			}
		case err := <-stopped:
			return classify(openConnection, err)
		case <-ctx.Done():
			if s.greeted { // a handshake that hangs cannot be interrupted, and is not waited for
				s.handlers.Wait()
				time.Sleep(flushTime)
				hangUp()
				return <-stopped
			}
			return ctx.Err()
		}
	}
}

// handle returns an error if the event says that an attempt to connect has failed.
func (s *session) handle(ctx context.Context, event socketmode.Event) error {
	switch data := event.Data.(type) {
	case *slack.ConnectionErrorEvent:
		return classify(openConnection, data.ErrorObj)
	case *slack.ConnectingEvent:
		if data.ConnectionCount > 0 {
			return s.socketEnded()
		}
	case *slack.IncomingEventError:
		s.link.log.Debug("cannot read from the Socket Mode connection to Slack", "error", data.ErrorObj)
	case *socketmode.ErrorWriteFailed:
		s.link.log.Warn("cannot acknowledge an envelope from Slack", "error", data.Cause)
	case *socketmode.ErrorBadMessage:
		// The client decodes a whole payload, and gives up at any part that it does not know. We need little of it.
		var request socketmode.Request
		if err := json.Unmarshal(data.Message, &request); err != nil {
			s.link.log.Warn("cannot read a frame from Slack", "error", err)
			return nil
		}
		s.receive(ctx, request)
	default:
		if event.Request != nil {
			s.receive(ctx, *event.Request)
		}
	}
	return nil
}

func (s *session) socketEnded() error {
	if !s.greeted {
		return errNoGreeting
	}
	s.greeted = false
	s.link.record(errSocketEnded)
	// The client does not say whether Slack asked for this. Either way a click may have been lost.
	s.link.log.Warn("renewing the Socket Mode connection to Slack", "reason", errSocketEnded)
	return nil
}

func (s *session) receive(ctx context.Context, request socketmode.Request) {
	switch {
	case request.Type == socketmode.RequestTypeHello:
		s.greeted = true
		s.retries.Reset()
		s.link.record(nil)
		s.link.log.Info("connected to Slack in Socket Mode")
	case request.EnvelopeID != "":
		s.handlers.Go(func() { s.answer(ctx, request) })
	}
}

// answer acknowledges every envelope that it can read, even of a kind that we have no use for, so that Slack
// does not send it again. One that it cannot read goes unacknowledged, so that the user sees it fail.
func (s *session) answer(ctx context.Context, envelope socketmode.Request) {
	ack, err := s.dispatch(ctx, envelope)
	if err != nil {
		s.link.log.Warn("cannot read an envelope from Slack", "error", err)
		return
	}
	err = s.client.AckCtx(ctx, envelope.EnvelopeID, ack.payload)
	if err != nil && ack.sendSeparately != nil { // the client refuses a payload that Slack would drop for its size
		err = s.client.AckCtx(ctx, envelope.EnvelopeID, nil)
		ack.sendSeparately()
	}
	if err != nil {
		s.link.log.Warn("cannot acknowledge an envelope from Slack", "error", err)
	}
}

func (s *session) dispatch(ctx context.Context, envelope socketmode.Request) (acknowledgement, error) {
	switch envelope.Type {
	case socketmode.RequestTypeInteractive:
		return s.interactions.handle(ctx, envelope.Payload)
	case socketmode.RequestTypeSlashCommands:
		var typed slack.SlashCommand
		if err := json.Unmarshal(envelope.Payload, &typed); err != nil {
			return acknowledgement{}, fmt.Errorf("read the command: %w", err)
		}
		return s.interactions.command(ctx, typed)
	case socketmode.RequestTypeEventsAPI:
		_, err := s.interactions.event(ctx, envelope.Payload)
		return acknowledgement{}, err
	default:
		return acknowledgement{}, nil
	}
}
