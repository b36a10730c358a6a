// Package executor calls a team's services: it sends approved intents, as signed webhooks or as requests to an
// API, and reads what those services hold.
//
// An order is sent at most once. If the reply does not prove what happened, the outcome is reported as unknown.
package executor

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Config describes one executor. Credentials are read at each use.
type Config struct {
	URL        string
	Secret     func() (string, error) // nil if calls are not signed
	Headers    map[string]func() (string, error)
	Credential string // the class that cards show
	Timeout    time.Duration
	// Concurrency is how many calls it gets at once, and Reads how many reads besides.
	Concurrency, Reads int
	Clock              clockwork.Clock
	Log                *slog.Logger
}

// Executor implements [bot.Executor].
type Executor struct {
	config      Config
	destination string
	sender      *http.Client
	reader      *http.Client
}

// New returns an executor. It makes no call.
func New(config Config) *Executor {
	return &Executor{
		config:      config,
		destination: destinationOf(config.URL),
		sender:      outbound.Client(outbound.Once(config.Timeout), 0),
		// Reads can reuse connections, since a GET is safe to repeat.
		reader: outbound.Client(outbound.Limited(config.Timeout, config.Reads), 0),
	}
}

// destinationOf returns the address as the intent records it. Some services take their key in the query or the
// path, so those parts are replaced by a hash, which still changes when they do.
func destinationOf(address string) string {
	shown, hidden, hides := strings.Cut(address, "?")
	if parsed, err := url.Parse(address); err == nil {
		if credentials := policy.PathCredentials(parsed.Path); len(credentials) > 0 {
			open, _, _ := strings.Cut(parsed.Path, "/"+credentials[0])
			shown = (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: open + "/"}).String()
			hidden, hides = address, true
		}
	}
	if !hides {
		return address
	}
	return shown + "#" + policy.DigestOf([]byte(hidden)).Short()
}

// Terms implements [bot.Executor].
func (e *Executor) Terms() bot.ExecutorTerms {
	return bot.ExecutorTerms{
		Call:    policy.Call{Destination: e.destination, Credential: e.config.Credential},
		Timeout: e.config.Timeout, Concurrency: e.config.Concurrency,
	}
}

// Execute implements [bot.Executor].
func (e *Executor) Execute(ctx context.Context, order bot.Order) bot.Response {
	ctx, cutoff := outbound.WithCutoff(ctx, order.Deadline.Passed)
	request, credentials, err := e.orderRequest(ctx, order)
	if err != nil {
		e.config.Log.Error("an executor's call could not be made", "proposal", order.ID, "error", err)
		return bot.Response{Outcome: store.NotSent, Detail: errNoCredential.Error()}
	}
	scrubber := policy.NewScrubber(credentials...)
	reply, err := e.send(request)
	if err != nil && cutoff.Stopped() {
		return bot.TooLate()
	}
	if err != nil {
		e.config.Log.Warn("an executor gave no answer",
			"proposal", order.ID, "outcome", reply.Outcome, "error", scrubber.Text(err.Error()))
	}
	reply.Credentials = scrubber
	return reply
}
