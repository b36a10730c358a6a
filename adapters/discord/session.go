package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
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
	errNoReady        = errors.New("the handshake did not finish in time")
	errNoHeartbeat    = errors.New("the hello names no interval for heartbeats")
	errReconnect      = errors.New("the Gateway asked for a new connection")
	errInvalidSession = errors.New("the session was invalidated")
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
	var interval time.Duration
	var beat <-chan time.Time
	for {
		var err error
		select {
		case <-ctx.Done():
			socket.endSession()
			return ctx.Err()
		case <-handshake.C:
			return errNoReady
		case err = <-socket.failed:
			if websocket.IsCloseError(err, closeInvalidSequence, closeSessionTimedOut) {
				s.forget()
			}
		case <-beat:
			beat, err = time.After(interval), socket.send(opHeartbeat, s.sequence)
		case f := <-socket.frames:
			if f.Op != opHello {
				err = s.receive(f, socket, listener{func() { handshake.Stop(); to.ready() }, to.deliver})
			} else if interval, err = heartbeatInterval(f); err == nil {
				// Discord asks for a random start, so that its clients do not all beat at once.
				beat, err = time.After(rand.N(interval)), s.introduce(socket, token)
			}
		}
		if err != nil {
			return err
		}
	}
}

func heartbeatInterval(hello frame) (time.Duration, error) {
	var data struct {
		Milliseconds int32 `json:"heartbeat_interval"`
	}
	if json.Unmarshal(hello.Data, &data) != nil || data.Milliseconds <= 0 {
		return 0, errNoHeartbeat
	}
	return time.Duration(data.Milliseconds) * time.Millisecond, nil
}

func (s *session) introduce(socket *socket, token string) error {
	if s.id != "" {
		return socket.send(opResume, resume{token, s.id, s.sequence})
	}
	return socket.send(opIdentify, identify{Token: token, Properties: properties{runtime.GOOS, "countersign", "countersign"}})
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
