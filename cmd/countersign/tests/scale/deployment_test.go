package scale

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store/storetest"
)

// The people and channels of testdata/policy.yaml.
const (
	ann, fay, sam, commander   = "UANN", "UFAY", "USAM", "UMAX"
	support, finance, security = "CSUPPORT", "CFINANCE", "CSECURITY"
)

const (
	tokenPrefix      = "token-of-0123456789-for-"
	settingsTemplate = `
database: %q
policy: %q
max_body: 2MB
slack: {bot_token: %s, signing_secret: %s, api_url: %q}
executors:
  target: {url: %q, secret: whsec_c2VjcmV0LW9mLXRoZS1iZW5jaG1hcmtzLXRhcmdldA==, timeout: 10m}
agents:
`
)

// deployment is a server in this process, on the real clock, with a fake Slack and an executor.
type deployment struct {
	*testing.B // the innermost one that is running

	db       storetest.Database
	slack    *slacktest.Server
	settings *settings.Settings
	// hanging holds up the executor while it is locked.
	hanging sync.RWMutex
	orders  int

	server *server.Server
	sweeps *sweeps
	url    string
	stop   func()
}

func deploy(b *testing.B, db storetest.Database) *deployment {
	d := &deployment{B: b, db: db, slack: slacktest.Start(b, clockwork.NewRealClock())}
	d.slack.LiftRateLimits()
	d.slack.SetUsers(slacktest.User{ID: ann}, slacktest.User{ID: fay}, slacktest.User{ID: sam}, slacktest.User{ID: commander})
	for _, channel := range []string{support, finance, security} {
		d.slack.AddChannel(channel)
	}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/slow" {
			time.Sleep(factDelay)
			fmt.Fprint(w, `{"state": "open"}`)
			return
		}
		d.hanging.RLock()
		defer d.hanging.RUnlock()
		fmt.Fprint(w, `"noted"`)
	}))
	b.Cleanup(target.Close)

	rules, err := filepath.Abs("testdata/policy.yaml")
	must(b, err)
	text := fmt.Appendf(nil, settingsTemplate, db, rules, slacktest.BotToken, slacktest.SigningSecret, d.slack.APIURL(), target.URL)
	for _, agent := range append([]string{"helper", "quiet"}, busyAgents...) {
		text = fmt.Appendf(text, "  %s: {token: %s%[1]s, rate: 100000}\n", agent, tokenPrefix)
	}
	path := filepath.Join(b.TempDir(), "countersign.yaml")
	must(b, os.WriteFile(path, text, 0o600))
	d.settings, err = settings.Load(path)
	must(b, err)

	d.start()
	b.Cleanup(func() { d.B = b; d.stop() })
	return d
}

// start returns once the server is ready.
func (d *deployment) start() {
	ctx, cancel := context.WithCancel(context.Background())
	d.sweeps = newSweeps(ctx)
	d.settings.Sweep.Schedule = d.sweeps
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	s, err := server.New(ctx, server.Config{Settings: d.settings, Clock: clockwork.NewRealClock(), Log: log})
	must(d, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(d, err)
	stopped := make(chan error, 1)
	go func() { stopped <- s.Serve(ctx, listener) }()
	d.server, d.url = s, "http://"+listener.Addr().String()
	d.stop = sync.OnceFunc(func() { cancel(); must(d, <-stopped) })

	d.slack.UseHTTP(d.url + "/slack")
	for limit := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if status, body := d.send(d.request(http.MethodGet, "/readyz", "")); status == http.StatusOK {
			return
		} else if time.Now().After(limit) {
			d.Fatalf("the server is not ready: %s", body)
		}
	}
}

// sweeps is a schedule that fires on demand. Each kind of sweep asks it for the next time once it has finished.
type sweeps struct {
	stopped <-chan struct{}
	waiting chan chan struct{}
}

func newSweeps(ctx context.Context) *sweeps { return &sweeps{ctx.Done(), make(chan chan struct{}, 64)} }

func (s *sweeps) Next(now time.Time) time.Time {
	fire := make(chan struct{})
	select {
	case s.waiting <- fire:
	case <-s.stopped:
	}
	select {
	case <-fire:
		return now
	case <-s.stopped:
		return now.Add(time.Hour)
	}
}

// run takes each kind of sweep in turn, and waits for it to finish.
func (s *sweeps) run() {
	var kinds []chan struct{}
	for len(s.waiting) > 0 {
		kinds = append(kinds, <-s.waiting)
	}
	for i, fire := range kinds {
		close(fire)
		kinds[i] = <-s.waiting
	}
	for _, fire := range kinds {
		s.waiting <- fire
	}
}
