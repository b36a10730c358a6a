package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-bot/countersign/bot/chatkit"
)

// link keeps slack-go's Socket Mode client running. The client owns the socket, and renews it by itself. Only
// what follows a failed attempt to connect is ours: the client would stop for good at a revoked token, pause
// for up to five minutes during an outage, and not pause at all when Slack turns a new socket away.
type link struct {
	api        *webAPI
	appToken   func() (string, error)
	maxSilence time.Duration
	log        *slog.Logger

	mu      sync.Mutex
	problem error // nil while a socket can bring clicks
}

func newLink(api *webAPI, appToken func() (string, error), maxSilence time.Duration, log *slog.Logger) *link {
	return &link{
		api:        api,
		appToken:   appToken,
		maxSilence: maxSilence,
		log:        log,
		problem:    errors.New("still connecting"),
	}
}

func (l *link) ready() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.problem != nil {
		return fmt.Errorf("no Socket Mode connection to Slack: %w", l.problem)
	}
	return nil
}

func (l *link) record(problem error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.problem = problem
}

// stayConnected runs one client after another until ctx ends.
func (l *link) stayConnected(ctx context.Context, interactions *interactions) {
	retries := chatkit.NewRetries(longestPause)
	for ctx.Err() == nil {
		err := l.runClient(ctx, interactions, retries)
		l.record(err)
		if ctx.Err() == nil {
			l.log.Warn("cannot connect to Slack in Socket Mode; trying again", "error", err)
			chatkit.Await(ctx, retries.Due(err))
		}
	}
}

// runClient runs a client with the current app token, and returns why it stopped.
func (l *link) runClient(ctx context.Context, interactions *interactions, retries *chatkit.Retries) error {
	token, err := l.appToken()
	if err != nil {
		return fmt.Errorf("read slack.app_token: %w", err)
	}
	// The client keeps its own dialer, whose buffer holds any acknowledgement. Slack drops one that comes in fragments.
	client := socketmode.New(l.api.appClient(token),
		socketmode.OptionPingInterval(l.maxSilence), socketmode.OptionReadLimit(maxDelivery))
	s := &session{link: l, client: client, interactions: interactions, retries: retries}
	return s.run(ctx)
}
