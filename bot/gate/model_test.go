package gate_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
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

var (
	modelSeed  = flag.Uint64("model.seed", 1, "the seed of the lifecycle model's first run")
	modelRuns  = flag.Uint64("model.runs", 6, "the lifecycle model's runs, each with the next seed: odd ones on SQLite, even ones on PostgreSQL")
	modelSteps = flag.Int("model.steps", 250, "the steps of each of those runs")
)

// A seed fixes the steps. Ids, back-off and the order of goroutines still vary, so a failure lists its steps too.
func TestNoSequenceOfEventsBreaksAGuarantee(t *testing.T) {
	reached := &milestones{times: map[string]int{}}
	t.Cleanup(func() { reached.report(t) })
	creators := []func(testing.TB) storetest.Database{storetest.Postgres, storetest.SQLite}
	for parity, name := range []string{"postgres", "sqlite"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := *modelSeed; seed < *modelSeed+*modelRuns && !t.Failed(); seed++ {
				if seed%2 != uint64(parity) {
					continue
				}
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					database := creators[parity](t)
					synctest.Test(t, func(t *testing.T) { newSimulation(t, database, seed, reached).run() })
				})
			}
		})
	}
}

// simulation is one run: a real gate, the world around it, and the model that it is held against.
type simulation struct {
	*model
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	reached *milestones
	began   time.Time
	steps   []string

	database storetest.Database
	mendDisk func() // nil while the store works
	db       *store.Store
	gate     *gate.Gate
	stop     func()
	reasons  policy.Reasons
	chat     *workspace
	shop     *shop
	log      strings.Builder
}

func newSimulation(t *testing.T, database storetest.Database, seed uint64, reached *milestones) *simulation {
	s := &simulation{
		model: newModel(), t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), reached: reached, began: time.Now(), database: database,
	}
	s.chat, s.shop = newWorkspace(), newShop(seed)
	s.start()
	t.Cleanup(func() { s.stop(); _ = s.db.Close() })
	return s
}

func (s *simulation) run() {
	// Each seed takes up the stories where the one before left off.
	nextStory := int(s.seed) * (*modelSteps / stepsPerStory)
	for due := stepsPerStory; len(s.steps) < *modelSteps; {
		if len(s.steps) >= due {
			s.play(stories[nextStory%len(stories)])
			nextStory++
			due += stepsPerStory
		}
		s.step()
		s.check()
	}
	s.mendEverything()
	s.check()
	s.checkAtRest()
	s.reach("runs")
	s.reached.add("steps", len(s.steps))
}

func (s *simulation) start() {
	db, openErr := store.Open(s.t.Context(), string(s.database), storetest.Rules, storetest.Key)
	schedule, scheduleErr := sweep.ParseSchedule("@every 10s")
	s.must(errors.Join(openErr, scheduleErr))
	rules := s.parse(s.rules)
	s.reasons = rules.Reasons
	s.shop.readLedgerFrom(db)
	s.db, s.gate = db, gate.New(gate.Config{
		Policy: rules, Store: db, Sweep: schedule, Retention: modelRetention, ConsoleURL: &url.URL{},
		Clock: clockwork.NewRealClock(), Log: slog.New(slog.NewTextHandler(&s.log, nil)),
		Chats: map[policy.Platform]bot.Chat{policy.Slack: s.chat}, Executors: map[policy.ExecutorName]bot.Executor{"shop": s.shop},
	})
	s.must(s.gate.Publish(s.t.Context(), rules))
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.gate.Run(ctx) })
	s.stop = func() { cancel(); running.Wait() }
}

func (s *simulation) parse(r houseRules) *policy.Policy {
	rules, err := policy.Parse("policy.yaml", r.yaml(), nil)
	s.must(err)
	return rules
}

// note adds a step to the account that a failure gives.
func (s *simulation) note(format string, args ...any) {
	s.steps = append(s.steps, fmt.Sprintf("%4d at %-8s %s", len(s.steps)+1, time.Since(s.began), fmt.Sprintf(format, args...)))
}

// require ends the run unless the guarantee holds.
func (s *simulation) require(guarantee string, holds bool, format string, args ...any) {
	s.t.Helper()
	if !holds {
		s.t.Fatalf("%s is broken: %s\nwith -model.seed=%d -model.runs=1, after these steps:\n%s",
			guarantee, fmt.Sprintf(format, args...), s.seed, strings.Join(s.steps, "\n"))
	}
}

func (s *simulation) must(err error) {
	s.t.Helper()
	s.require("The run", err == nil, "%v", err)
}

func (s *simulation) reach(what string) { s.reached.add(what, 1) }

// milestones counts what the runs came to. A check shows nothing unless its case occurred.
type milestones struct {
	mu    sync.Mutex
	times map[string]int
}

var requiredMilestones = []string{
	"state denied", "state pending", "state approved", "state executing", "state executed", "state failed", "state indeterminate",
	"state verified", "state rejected", "state expired", "state withdrawn", "state superseded", "state revoked",
	"event edited", "event escalated", "event overridden", "event review_closed", "event settled", "event erased", "event paused",
	"ran unreviewed", "ran on one approval", "ran on an override", "ran on a claim", "resent",
	"refused a maker", "refused an outsider", "refused a stale click", "refused one of a double click",
	"joined a repeat", "went over the limit", "met a failing store", "crashed", "altered an intent",
	"joined a finished proposal", "joined an edit", "reviewed a repeat after a change", "denied a misspelt resource",
	"cooled down when rejected", "cooled down when revoked", "cooled down under another spelling", "went over the cap",
	"sent an overtaken call back to review", "ran in order",
}

// rareMilestones come up once or twice in a quick run, where back-off alone could make them go missing.
var rareMilestones = []string{"state contradictory", "ran on two approvals", "event lapsed", "event timed_out"}

func (m *milestones) add(what string, times int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.times[what] += times
}

func (m *milestones) report(t *testing.T) {
	m.log(t)
	// A run that is shorter than either is for repeating a failure.
	for enoughSteps, required := range map[int][]string{1500: requiredMilestones, 10_000: rareMilestones} {
		if m.times["steps"] >= enoughSteps {
			m.require(t, required)
		}
	}
}

func (m *milestones) log(t *testing.T) {
	for _, what := range slices.Sorted(maps.Keys(m.times)) {
		t.Logf("%7d %s", m.times[what], what)
	}
}

func (m *milestones) require(t *testing.T, required []string) {
	for _, what := range required {
		if m.times[what] == 0 {
			t.Errorf("no run got as far as this: %s", what)
		}
	}
}
