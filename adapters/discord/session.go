package discord

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
)

const (
	maxHandshake = 15 * time.Second
	// maxRoutineWrite is more than a heartbeat or a close takes, encrypted or not, and less than any Identify.
	maxRoutineWrite = 160
)

var (
	errNoReady        = errors.New("the handshake did not finish in time")
	errSilent         = errors.New("the connection fell silent")
	errDisconnected   = errors.New("the connection was closed")
	errInvalidSession = errors.New("the session was invalidated")
)

// serveSession opens the session and reports its events, and returns the reason once it is of no more use.
//
// Open can deadlock with the session's lock held, and Close would then block too. So the session is never
// closed: its socket is, and it is left to wind down.
func serveSession(ctx context.Context, session *discordgo.Session, maxSilence time.Duration, ready func(), deliver func(raw []byte)) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	handshake := time.AfterFunc(min(maxHandshake, maxSilence), func() { end(errNoReady) })
	defer handshake.Stop()
	watch := &watchdog{end: end, maxSilence: maxSilence}

	session.Identify.Intents = discordgo.IntentsNone
	session.ShouldReconnectOnError, session.StateEnabled, session.SyncEvents = false, false, true
	session.Dialer = &websocket.Dialer{
		Proxy: http.ProxyFromEnvironment,
		NetDialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return watch.dial(ctx, network, address)
		},
	}
	session.AddHandler(func(*discordgo.Session, *discordgo.Connect) { watch.identified.Store(true) })
	session.AddHandler(func(*discordgo.Session, *discordgo.Disconnect) { end(errDisconnected) })

	// Events are taken raw, because discordgo cannot decode the submission of a form that has labels.
	events := make(chan *discordgo.Event)
	session.AddHandler(func(_ *discordgo.Session, event *discordgo.Event) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	})
	go func() {
		if err := session.Open(); err != nil {
			end(classify("open the Gateway", err))
		}
	}()

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-events:
			switch event.Type {
			case "READY": // Open also succeeds without it
				handshake.Stop()
				ready()
			case "INTERACTION_CREATE":
				deliver(event.RawData)
			}
		}
	}
}

// watchdog ends a session on the evidence of its socket, which discordgo's locks cannot hold up.
type watchdog struct {
	end        context.CancelCauseFunc
	maxSilence time.Duration
	identified atomic.Bool
}

// dial returns a socket that closes when ctx ends.
func (w *watchdog) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	silence := time.AfterFunc(w.maxSilence, func() { w.end(errSilent) })
	context.AfterFunc(ctx, func() {
		silence.Stop()
		_ = conn.Close() // discordgo may have been first
	})
	return &watchedConn{Conn: conn, watchdog: w, silence: silence}, nil
}

type watchedConn struct {
	net.Conn
	*watchdog
	silence *time.Timer
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.end(fmt.Errorf("the connection broke: %w", err))
		return n, err
	}
	c.silence.Reset(c.maxSilence)
	return n, nil
}

// Write holds back any further Identify. discordgo answers each Invalid Session with one, at once, without
// limit and without an event, which could spend the day's budget in a minute.
func (c *watchedConn) Write(p []byte) (int, error) {
	if c.identified.Load() && len(p) > maxRoutineWrite {
		c.end(errInvalidSession)
		return 0, errInvalidSession
	}
	return c.Conn.Write(p)
}
