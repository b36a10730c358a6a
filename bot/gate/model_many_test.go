package gate_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

var deskRuns = flag.Uint64("desk.runs", 3, "the runs of the model of shared decisions, starting from -model.seed")

// deskSteps is the length of each run.
const deskSteps = 250

// deskMilestones must each come up in the default runs.
var deskMilestones = []string{
	"ran from a batch's card", "ran from an outdated card", "ran as a successor", "ran on two approvals",
	"left an item out", "raced two presses", "crashed with a call in flight", "met a failing store",
	"ran a later step", "ran a whole plan", "stopped a plan by hand", "stopped a plan by a step's outcome",
	"signed off", "answered", "ran under a grant", "used a grant up", "sent a grant's call back to review",
}

// Even seeds run two replicas on PostgreSQL, and odd ones run one on SQLite.
func TestNoSequenceOfEventsStretchesADecision(t *testing.T) {
	reached := &milestones{times: map[string]int{}}
	t.Cleanup(func() {
		reached.log(t)
		if *deskRuns >= 3 && reached.times["runs"] == int(*deskRuns) {
			reached.require(t, deskMilestones)
		}
	})
	for seed := *modelSeed; seed < *modelSeed+*deskRuns && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			create, replicas := storetest.SQLite, 1
			if seed%2 == 0 {
				create, replicas = storetest.Postgres, 2
			}
			database := create(t)
			synctest.Test(t, func(t *testing.T) { newDesk(t, database, replicas, seed, reached).run() })
		})
	}
}

// desk is one run of a support desk where one decision covers many calls. It judges the calls that the target
// gets by what the cards showed and who pressed what. Of the gate, it reads only what an agent is told.
type desk struct {
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	reached *milestones
	began   time.Time
	steps   []string

	database storetest.Database
	mendDisk func() // nil while the store works
	replicas []*deskReplica
	chat     *workspace
	target   *deskTarget

	rules    deskRules
	roster   roster
	paused   bool
	requests []*deskRequest
	items    map[string]*deskItem // by memo
	grants   []*deskGrant
	presses  []*deskPress
	calls    []deskCall // the target's log, as far as it has been checked
	// refused has the proposals that a person has said no to, which must never take effect.
	refused map[policy.ID]bool
	// ended has the proposals that the agent was told are done.
	ended map[policy.ID]bool
	// undercuts counts the uses of undercutGrant.
	undercuts int
}

type deskReplica struct {
	*gate.Gate
	db   *store.Store
	stop func()
}

func newDesk(t *testing.T, database storetest.Database, replicas int, seed uint64, reached *milestones) *desk {
	d := &desk{
		t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 1)), reached: reached, began: time.Now(),
		database: database, chat: newWorkspace(), target: &deskTarget{fates: map[string]fate{}},
		rules: deskRules{benSupports: true, button: "Approve and run"}, roster: roster{cySupports: true},
		items: map[string]*deskItem{}, refused: map[policy.ID]bool{}, ended: map[policy.ID]bool{},
	}
	t.Cleanup(func() {
		for _, r := range d.replicas {
			r.stop()
		}
	})
	for range replicas {
		d.replicas = append(d.replicas, d.startReplica())
	}
	return d
}

func (d *desk) startReplica() *deskReplica {
	rules := d.parse(d.rules)
	db, openErr := store.Open(d.t.Context(), string(d.database), storetest.Rules)
	schedule, scheduleErr := sweep.ParseSchedule("@every 10s")
	d.must(errors.Join(openErr, scheduleErr))
	g := gate.New(gate.Config{
		Policy: rules, Store: db, Sweep: schedule, ConsoleURL: &url.URL{},
		Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler),
		Rates:     map[policy.AgentName]int{"agent": 100_000},
		Chats:     map[policy.Platform]bot.Chat{policy.Slack: d.chat},
		Executors: map[policy.ExecutorName]bot.Executor{"shop": d.target},
	})
	d.must(g.Publish(d.t.Context(), rules))
	ctx, cancel := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	return &deskReplica{g, db, func() {
		cancel()
		running.Wait()
		_ = db.Close()
	}}
}

func (d *desk) parse(r deskRules) *policy.Policy {
	rules, err := policy.Parse("policy.yaml", r.yaml(), nil)
	d.must(err)
	return rules
}

func (d *desk) run() {
	d.open()
	for len(d.steps) < deskSteps {
		d.step()
		d.check()
	}
	d.mendEverything()
	d.waitFor(2 * modelLifetime)
	d.check()
	d.checkAtRest()
	d.reach("runs")
}

func (d *desk) anyReplica() *deskReplica { return pick(d.random, d.replicas...) }

func (d *desk) oneIn(n int) bool { return d.random.IntN(n) == 0 }

// note adds a step to the account that a failure gives.
func (d *desk) note(format string, args ...any) {
	step := fmt.Sprintf("%4d at %-8s %s", len(d.steps)+1, time.Since(d.began), fmt.Sprintf(format, args...))
	d.steps = append(d.steps, step)
}

// require ends the run unless the condition holds.
func (d *desk) require(holds bool, format string, args ...any) {
	d.t.Helper()
	if !holds {
		d.t.Fatalf("%s\nwith -model.seed=%d -desk.runs=1, after these steps:\n%s",
			fmt.Sprintf(format, args...), d.seed, strings.Join(d.steps, "\n"))
	}
}

func (d *desk) must(err error) {
	d.t.Helper()
	d.require(err == nil, "%v", err)
}

func (d *desk) reach(what string) { d.reached.add(what, 1) }
