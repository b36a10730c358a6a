package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot/chatkit"
)

// stableAfter is how long a socket must have lasted for its end not to count as one more failure in a row.
const stableAfter = 10 * time.Second

// link keeps a Socket Mode connection open. slack-go's own loop holds on to its first token, hangs up before
// it has a replacement, hides the reason, and pauses for up to five minutes, all of which loses clicks.
type link struct {
	api        *webAPI
	appToken   func() (string, error)
	maxSilence time.Duration
	log        *slog.Logger

	mu      sync.Mutex
	open    int   // sockets that can bring a click; two while one is being replaced
	problem error // why the latest socket ended or failed to open
}

func newLink(api *webAPI, appToken func() (string, error), maxSilence time.Duration, log *slog.Logger) *link {
	return &link{api: api, appToken: appToken, maxSilence: maxSilence, log: log, problem: errors.New("still connecting")}
}

func (l *link) ready() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == 0 {
		return fmt.Errorf("no Socket Mode connection to Slack: %w", l.problem)
	}
	return nil
}

// keep opens one socket after another until ctx ends, and returns once they are all closed.
func (l *link) keep(ctx context.Context, interactions *interactions) {
	var sockets sync.WaitGroup
	defer sockets.Wait()

	for retries := chatkit.NewRetries(longestPause); ctx.Err() == nil; {
		s, err := l.dial(ctx)
		if err != nil {
			l.record(0, err)
		} else {
			opened := time.Now()
			if err = l.use(ctx, s, interactions, &sockets); time.Since(opened) >= stableAfter {
				retries.Reset()
			}
		}
		if ctx.Err() == nil {
			l.logProblem(err)
			chatkit.Await(ctx, retries.Due(err))
		}
	}
}

// use serves the socket in the background, and returns the reason as soon as it needs replacing.
func (l *link) use(ctx context.Context, s *socket, interactions *interactions, sockets *sync.WaitGroup) error {
	l.record(+1, nil)
	l.log.Info("connected to Slack in Socket Mode")

	spent := make(chan error, 2) // for a notice and for the end
	sockets.Go(func() {
		defer s.close()
		err := s.serve(ctx, interactions, spent)
		l.record(-1, err)
		spent <- err
	})
	return <-spent
}

func (l *link) dial(ctx context.Context) (*socket, error) {
	token, err := l.appToken()
	if err != nil {
		return nil, fmt.Errorf("read slack.app_token: %w", err)
	}
	address, err := l.api.socketURL(ctx, token)
	if err != nil {
		return nil, err
	}
	return dialSocket(ctx, address, l.maxSilence, l.log)
}

func (l *link) record(opened int, problem error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open += opened
	l.problem = problem
}

func (l *link) logProblem(err error) {
	if notice, ok := errors.AsType[disconnectError](err); ok && notice.routine() {
		l.log.Info("renewing the Socket Mode connection to Slack", "reason", err)
		return
	}
	l.log.Warn("the Socket Mode connection to Slack failed; opening another", "error", err)
}
