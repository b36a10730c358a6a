package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxHandshake = 15 * time.Second
	// maxResumes is how many tries in a row a session gets, in case its own address has gone for good.
	maxResumes = 3

	closeInvalidSequence = 4007
	closeSessionTimedOut = 4009
)

var (
	errSilent          = errors.New("the connection fell silent: no heartbeat was acknowledged")
	errIdentifyRefused = errors.New("the Identify was refused, as it is when another replica has just connected")
	errNoReady         = errors.New("the handshake did not finish in time")
	errReconnect       = errors.New("the Gateway asked for a new connection")
	errInvalidSession  = errors.New("the session was invalidated")
)

// session is a stream of events, which outlives a socket: a Resume replays those that were missed, and costs
// no Identify. The zero session has not begun.
type session struct {
	id, resumeURL string
	sequence      *int64 // of the last event
	resumes       int    // tried since it last worked
}

func (s *session) resumable() bool { return s.id != "" && s.resumes < maxResumes }

func (s *session) forget() { *s = session{} }

// listener hears of a session. Neither function may block.
type listener struct {
	ready   func()
	deliver func(interaction []byte)
}

// serve begins or resumes the session on the socket, and returns the reason once that is of no more use.
func (s *session) serve(ctx context.Context, socket *socket, token string, to listener) error {
	handshake := time.NewTimer(min(maxHandshake, socket.maxSilence))
	defer handshake.Stop()
	ready := func() {
		handshake.Stop()
		to.ready()
	}
	beats := heartbeat{maxSilence: socket.maxSilence}
	for {
		var err error
		select {
		case <-ctx.Done():
			socket.endSession()
			return ctx.Err()
		case <-handshake.C:
			return errNoReady
		case <-beats.overdue:
			return errSilent
		case err = <-socket.failed:
			if websocket.IsCloseError(err, closeInvalidSequence, closeSessionTimedOut) {
				s.forget()
			}
		case <-beats.due:
			beats.sent()
			err = socket.send(opHeartbeat, s.sequence)
		case f := <-socket.frames:
			switch f.Op {
			case opHello:
				if err = beats.start(f); err == nil {
					err = s.introduce(socket, token)
				}
			case opHeartbeatAck:
				beats.acknowledged()
			default:
				err = s.receive(f, socket, listener{ready, to.deliver})
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) introduce(socket *socket, token string) error {
	if s.id != "" {
		return socket.send(opResume, resume{token, s.id, s.sequence})
	}
	self := properties{OS: runtime.GOOS, Browser: "countersign", Device: "countersign"}
	return socket.send(opIdentify, identify{Token: token, Properties: self})
}

func (s *session) receive(f frame, socket *socket, to listener) error {
	switch f.Op {
	case opDispatch:
		s.sequence = cmp.Or(f.Sequence, s.sequence)
		return s.dispatch(f, to)
	case opHeartbeat:
		return socket.send(opHeartbeat, s.sequence)
	case opReconnect:
		return errReconnect
	case opInvalidSession:
		if s.id == "" {
			return errIdentifyRefused
		}
		if mayResume := string(f.Data) == "true"; !mayResume {
			s.forget()
		}
		return errInvalidSession
	default:
		return nil
	}
}

func (s *session) dispatch(event frame, to listener) error {
	switch event.Type {
	case "READY":
		var ready struct {
			SessionID string `json:"session_id"`
			ResumeURL string `json:"resume_gateway_url"`
		}
		if err := json.Unmarshal(event.Data, &ready); err != nil {
			return fmt.Errorf("read READY: %w", err)
		}
		s.id, s.resumeURL = ready.SessionID, ready.ResumeURL
		to.ready()
	case "RESUMED":
		s.resumes = 0
		to.ready()
	case "INTERACTION_CREATE":
		to.deliver(event.Data)
	}
	return nil
}

type identify struct {
	Token      string     `json:"token"`
	Intents    int        `json:"intents"` // interactions need none
	Properties properties `json:"properties"`
}

type properties struct {
	OS      string `json:"os"`
	Browser string `json:"browser"`
	Device  string `json:"device"`
}

type resume struct {
	Token     string `json:"token"`
	SessionID string `json:"session_id"`
	Sequence  *int64 `json:"seq"`
}
