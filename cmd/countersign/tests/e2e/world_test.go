package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(childSettings); path != "" {
		serveAsChild(path)
	}
	// The seed lets a run of the properties be repeated. -rapid.seed chooses another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	storetest.Main(m)
}

// The people and channels of testdata/policy.yaml.
const (
	ann, bob, cat, fay, sam, onlooker = "UANN", "UBOB", "UCAT", "UFAY", "USAM", "UOUT"
	commander, kim                    = "UMAX", "UKIM"   // Kim also reviews overrides
	pat, quinn                        = "UPAT", "UQUINN" // unlisted, and on call

	support, finance, oncall, security = "CSUPPORT", "CFINANCE", "CONCALL", "CSECURITY"
)

const settingsTemplate = `
database: %q
data_key: ` + storetest.DataKey + `
slack: {bot_token: %s, %s, api_url: %q}
agents:
  helper: {token: token-of-helper-0123456789}
  other: {token: token-of-other-01234567890}
  pager: {token: token-of-pager-01234567890}
executors:
  target: {url: %q, secret: %s, timeout: 10m, concurrency: 8}
`

// world is a deployment and everything around it. The server under test runs on a fake clock.
type world struct {
	*testing.T
	*replica // the one that was started last

	clock     *fakeClock
	hostClock clockwork.Clock // what the next replica compares with PostgreSQL's
	db        storetest.Database
	slack     *slacktest.Server
	discord   *discordtest.Server // nil unless an option adds it
	surface   surface
	target    *target
	register  *register // nil unless an option adds it
	log       syncBuffer
	onLog     func(slog.Record) // may be nil

	settings, policy        string
	overSocket, overGateway bool
	maxSilence              time.Duration
	reader                  *store.Store
	replicas                []*replica
}

type replica struct {
	*server.Server
	url        string
	stop       func()
	policyFile string
	hangUps    chan<- os.Signal
}

// option changes a world before it starts.
type option func(*world)

func overSocket(w *world) { w.overSocket = true }

func withPolicy(old, replacement string) option {
	return func(w *world) { w.policy = w.replace(w.policy, old, replacement) }
}

func withSettings(old, replacement string) option {
	return func(w *world) { w.settings = w.replace(w.settings, old, replacement) }
}

func (w *world) replace(text, old, replacement string) string {
	w.Helper()
	if !strings.Contains(text, old) {
		w.Fatalf("there is no %q to replace", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

// onEachDatabase tells the story on SQLite and on PostgreSQL.
func onEachDatabase(t *testing.T, story func(*world), options ...option) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
		w := newWorld(t, db, options...)
		w.start()
		story(w)
	})
}

func newWorld(t *testing.T, db storetest.Database, options ...option) *world {
	t.Cleanup(func() { forgetCleanups(t) })
	policy, err := os.ReadFile("testdata/policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	w := &world{T: t, db: db, clock: newFakeClock(time.Now()), target: newTarget(t), policy: string(policy)}
	w.hostClock = clockwork.NewRealClock()
	w.slack = slacktest.Start(t, w.clock)
	// Cards are posted while the clock stands still.
	w.slack.LiftRateLimits(slacktest.PostMessage, slacktest.UpdateMessage, slacktest.GetUploadURL, slacktest.CompleteUpload)
	for _, id := range []string{ann, bob, cat, fay, sam, onlooker, commander, kim, pat, quinn} {
		w.slack.SetUsers(slacktest.User{ID: id})
	}
	for _, id := range []string{support, finance, oncall, security} {
		w.slack.AddChannel(id)
	}
	w.slack.SetGroup("SONCALL", pat, quinn)

	signed := "signing_secret: " + slacktest.SigningSecret
	w.settings = fmt.Sprintf(settingsTemplate, db, slacktest.BotToken, signed, w.slack.APIURL(), w.target.URL, targetSecret)
	for _, change := range options {
		change(w)
	}
	if w.overSocket {
		withSettings(signed, "app_token: "+slacktest.AppToken)(w)
	}

	t.Cleanup(func() {
		w.stopAll()
		if t.Failed() {
			t.Logf("the server's log:\n%s", w.log.String())
		}
	})
	return w
}

// forgetCleanups overwrites the clean-up functions that have run. Package testing would keep them until all tests
// have ended, and through them each world's servers, fakes and log.
func forgetCleanups(t *testing.T) {
	const moreThanAnyStoryHas = 256
	for range moreThanAnyStoryHas {
		t.Cleanup(func() {})
	}
}

// writeFiles returns the path of the settings.
func (w *world) writeFiles() string {
	dir := w.TempDir()
	for name, text := range map[string]string{"countersign.yaml": w.settings, "policy.yaml": w.policy} {
		w.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return filepath.Join(dir, "countersign.yaml")
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// start adds a replica, which gets the calls and clicks from now on.
func (w *world) start() *replica {
	w.Helper()
	loaded, err := settings.Load(w.writeFiles())
	w.must(err)
	hangUps := make(chan os.Signal)
	s, err := server.New(w.Context(), server.Config{
		Settings: loaded, Clock: w.clock, HostClock: w.hostClock, MaxSilence: w.maxSilence, Reload: hangUps,
		Log: slog.New(watchedLog{slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}), w.onLog}),
	})
	w.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)

	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- s.Serve(ctx, listener) }()
	r := &replica{Server: s, policyFile: loaded.Policy, hangUps: hangUps, url: "http://" + listener.Addr().String(), stop: sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			w.Errorf("the server stopped with: %v", err)
		}
	})}
	w.replicas = append(w.replicas, r)
	w.use(r)
	return r
}

func (w *world) use(r *replica) {
	w.Helper()
	if w.replica = r; !w.overSocket {
		w.slack.UseHTTP(r.url + "/slack")
	}
	if w.discord != nil && !w.overGateway {
		w.discord.UseHTTP(r.url + "/discord")
	}
	w.eventually("the server is ready", func() bool { return w.call("", http.MethodGet, "/readyz", "").status == http.StatusOK })
	if w.discord != nil {
		w.discord.WaitCommands()
	}
}

func (w *world) stopAll() {
	w.target.release()
	for _, r := range w.replicas {
		r.stop()
	}
}

func (w *world) restart(changes ...option) {
	w.Helper()
	w.stopAll()
	for _, change := range changes {
		change(w)
	}
	w.start()
}

// eventually waits for the server's background work. The fake clock stands still.
func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	poll, limit := time.NewTicker(5*time.Millisecond), time.After(30*time.Second)
	defer poll.Stop()
	for !holds() {
		select {
		case <-poll.C:
		case <-limit:
			w.Fatalf("it never came about that %s", what)
		}
	}
}

// inTime lets the fake clock run until something comes about.
func (w *world) inTime(what string, holds func() bool) {
	w.Helper()
	w.eventually(what, func() bool {
		done := holds()
		if !done {
			w.clock.Advance(250 * time.Millisecond)
		}
		return done
	})
}

// wantEffects lets the server finish whatever it has begun, and then counts at the executor.
func (w *world) wantEffects(n int) []order {
	w.Helper()
	w.stopAll()
	orders := w.target.received()
	if len(orders) != n {
		w.Fatalf("the executor got %d calls, want %d: %+v", len(orders), n, orders)
	}
	return orders
}

// records reads the database beside the server.
func (w *world) records() *store.Store {
	if w.reader == nil {
		w.reader = w.db.Open(w, storetest.Key)
	}
	return w.reader
}

// wantAudit checks the whole chain, and the events of one proposal as "event" or "event:first code".
func (w *world) wantAudit(id string, want ...string) []store.Entry {
	w.Helper()
	var entries []store.Entry
	var got []string
	for entry, err := range w.records().Audit(w.Context()) {
		w.must(err)
		if string(entry.Proposal) != id {
			continue
		}
		event := string(entry.Event)
		if i := len(got); i < len(want) && strings.Contains(want[i], ":") && len(entry.Codes) > 0 {
			event += ":" + entry.Codes[0]
		}
		entries, got = append(entries, entry), append(got, event)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the audit trail of %q is %q, want %q", id, got, want)
	}
	return entries
}

func (w *world) wantText(what, text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

type watchedLog struct {
	slog.Handler
	watch func(slog.Record)
}

func (l watchedLog) Handle(ctx context.Context, record slog.Record) error {
	if l.watch != nil {
		l.watch(record)
	}
	return l.Handler.Handle(ctx, record)
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
