//go:build linux

package faultrun

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

var (
	databases = flag.String("databases", "sqlite", "the set-ups, side by side: sqlite (one process), postgres (three replicas), or both with a comma")
	proposals = flag.Int("proposals", 400, "proposals on each database")
	kills     = flag.Int("kills", 3, "kills on each database; the number of each other fault follows from it")
	seed      = flag.Uint64("seed", 1, "seed of the work and of the faults")
	limit     = flag.Duration("limit", 25*time.Minute, "when to give up")
)

const (
	// settleWithin covers a dead replica's lease, an attempt's time-out, and the longest back-off after them.
	settleWithin = 3 * time.Minute
	// cleanUpWithin is kept free before go test's own time-out, which would skip the clean-up.
	cleanUpWithin = 20 * time.Second
)

func TestFaultsLoseNothingAndRepeatNothing(t *testing.T) {
	storetest.Slow(t, "it runs in real time")
	if *proposals < 1 || *kills < 0 {
		t.Fatal("-proposals must be positive, and -kills not negative")
	}
	ctx := bounded(t)
	binary := filepath.Join(t.TempDir(), "countersign")
	if output, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", binary, "../..").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, output)
	}
	for database := range strings.SplitSeq(*databases, ",") {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			newRun(t, binary, database).perform(ctx)
		})
	}
}

// bounded returns a context that ends on a signal or when time is up, so that the clean-up still runs.
func bounded(t *testing.T) context.Context {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	t.Cleanup(stop)
	within := *limit
	if deadline, set := t.Deadline(); set {
		within = min(within, time.Until(deadline)-cleanUpWithin)
	}
	ctx, cancel := context.WithTimeout(ctx, within)
	t.Cleanup(cancel)
	return ctx
}

// run is one set-up, and everything around it.
type run struct {
	*testing.T
	*tally
	jobs     []*job
	database storetest.Database
	postgres *storetest.Server // nil on SQLite
	replicas fleet
	chat     *chat
	target   *target

	toPrimary   []*storetest.Proxy // which a failover redirects
	traffic     traffic
	losses      losses
	batches     sync.Map // the acknowledged ones, by id
	settlements sync.Map // ids of the proposals that an owner has tried to settle
}

func newRun(t *testing.T, binary, database string) *run {
	r := &run{T: t, tally: newTally(), jobs: planJobs(rand.New(rand.NewPCG(*seed, 0)), *proposals)}
	r.chat, r.target = startChat(t, r.tally, r.jobs), startTarget(t, r.tally, r.jobs)
	switch database {
	case "sqlite":
		r.database = storetest.SQLite(t)
		r.replicas = fleet{{binary: binary, settings: r.writeSettings(r.database), tally: r.tally}}
	case "postgres":
		r.setUpPostgres(binary)
	default:
		t.Fatalf("-databases takes sqlite and postgres, not %q", database)
	}
	return r
}

const settingsFormat = `
listen: 127.0.0.1:0
database: %q
policy: %q
sweep: "@every 1s"
slack: {bot_token: %q, signing_secret: %q, api_url: %q}
agents:
  loader: {token: %q, rate: 100000}
  noisy: {token: %q}
executors:
  target: {url: %q, secret: %q, timeout: %s, concurrency: 32}
`

func (r *run) writeSettings(database storetest.Database) string {
	policy, err := filepath.Abs("testdata/policy.yaml")
	path := filepath.Join(r.TempDir(), "countersign.yaml")
	if err == nil {
		err = os.WriteFile(path, fmt.Appendf(nil, settingsFormat, database, policy,
			slacktest.BotToken, slacktest.SigningSecret, r.chat.URL+"/api/", agentToken, noisyToken,
			r.target.URL, targetSecret, callTimeout), 0o600)
	}
	if err != nil {
		r.Fatal(err)
	}
	return path
}

func (r *run) perform(ctx context.Context) {
	began := time.Now()
	defer func() { r.Logf("seed %d, %s%s", *seed, time.Since(began).Round(time.Second), r.report(r.T)) }()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, replica := range r.replicas {
		background.Go(func() { replica.supervise(ctx) })
	}
	if !await(ctx, 30*time.Second, r.replicas.allUp) {
		r.Fatal("the servers did not start")
	}
	for range reviewers {
		background.Go(func() { r.review(ctx) })
	}

	r.load(ctx, r.planFaults(rand.New(rand.NewPCG(*seed, 1))), &background)
	r.Logf("the load ended after %s", time.Since(began).Round(time.Second))
	settled := r.settle(ctx)
	if ctx.Err() != nil {
		r.Fatalf("stopped before the checks, so the counts of breaches prove nothing: %v", context.Cause(ctx))
	}
	if !settled {
		r.Errorf("the gate had not settled %s after the last fault", settleWithin)
	}
	r.check(ctx)
}

// settle waits until the gate has nothing more to do. It looks into the database only to know when to stop.
func (r *run) settle(ctx context.Context) bool {
	// A summary of cards that expired unposted is held back for two minutes, which a short run cannot wait for.
	const work = `SELECT (SELECT count(*) FROM jobs WHERE job NOT LIKE '%"post_summary"%') + (SELECT count(*) FROM proposals WHERE due_at IS NOT NULL)`
	return await(ctx, settleWithin, func() bool {
		quiet := pause(ctx, 200*time.Millisecond) && r.replicas.allUp() && r.traffic.claiming.Load() == 0
		return quiet && r.database.Count(r, work) == 0
	})
}

// await reports whether the condition came to hold in time.
func await(ctx context.Context, within time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for !holds() {
		if !pause(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}

// pause reports whether the run is still on after that long.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
