// Package gate assembles one replica of Countersign from the other packages under bot, runs it, and publishes
// its policy.
package gate

import (
	"context"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/robfig/cron/v3"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/agents"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/bot/dispatch"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/bot/query"
	"github.com/countersign-bot/countersign/bot/recovery"
	"github.com/countersign-bot/countersign/bot/review"
	"github.com/countersign-bot/countersign/bot/signin"
	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Config is what a gate is made of.
type Config struct {
	// Policy governs only a database in which none was ever published. See [Gate.Publish].
	Policy    *policy.Policy
	Store     *store.Store
	Chats     map[policy.Platform]bot.Chat
	Executors map[policy.ExecutorName]bot.Executor
	Callbacks map[policy.AgentName]bot.Callback
	// Rates holds the proposals a second that each agent may make.
	Rates map[policy.AgentName]int
	Sweep cron.Schedule
	// Retention is how long a finished proposal keeps its content. Zero is for ever.
	Retention  time.Duration
	PublicURL  *url.URL // may be nil, and then cards have no link
	ConsoleURL *url.URL // the base of sign-in links
	Clock      clockwork.Clock
	Log        *slog.Logger
}

// Gate is one replica of Countersign.
type Gate struct {
	Agents   *agents.Service
	People   People
	Measures *query.Measures

	policies  *engine.Policies
	store     *store.Store
	log       *slog.Logger
	outbox    *outbox.Runner
	deliverer *delivery.Deliverer
	sweeper   *sweep.Sweeper
}

// People is the side of the gate that chat and the console call.
type People struct {
	*review.Handler
	*query.Reader
	*signin.Service
}

// New assembles a gate. Nothing is posted or executed until it runs.
func New(config Config) *Gate {
	db, clock, log := config.Store, config.Clock, config.Log
	cpu := engine.NewCPU()
	policies := newPolicies(config, cpu)
	g := &Gate{policies: policies, store: db, log: log}

	g.Agents = agents.New(agents.Config{Policies: policies, Store: db, CPU: cpu, Clock: clock, Rates: config.Rates})
	party, _ := passkey.For(config.PublicURL) // where there can be none, the zero one refuses every passkey
	signIns := &signin.Service{Policies: policies, Store: db, ConsoleURL: config.ConsoleURL, RelyingParty: party}
	g.People = People{
		Handler: &review.Handler{Policies: policies, Store: db, Log: log, OfferSignIn: signIns.OfferLink},
		Reader:  &query.Reader{Policies: policies, Store: db, Log: log},
		Service: signIns,
	}
	g.sweeper = &sweep.Sweeper{
		Policies: policies, Store: db, Clock: clock, Log: log, Schedule: config.Sweep, Retention: config.Retention,
	}
	g.deliverer = &delivery.Deliverer{
		Policies: policies, Store: db, Chats: config.Chats, CPU: cpu, Clock: clock, Log: log,
		Retention: config.Retention,
	}
	calls := dispatch.Config{
		Policies: policies, Store: db, Executors: config.Executors, CPU: cpu, Clock: clock, Log: log,
	}
	jobs := jobRouter{
		dispatcher: dispatch.NewDispatcher(calls),
		verifier:   dispatch.NewVerifier(calls),
		callbacks:  dispatch.NewCallbackSender(calls, config.Callbacks),
		deliverer:  g.deliverer,
	}
	g.outbox = outbox.New(db, clock, log, jobs.route)
	g.Measures = &query.Measures{Policies: policies, Store: db, Outbox: g.outbox}

	db.OnCommit(func(commit store.Commit) {
		g.outbox.Committed(commit)
		g.Agents.Committed(commit)
		g.Measures.Committed(commit)
		if slices.ContainsFunc(commit.Entries, store.Entry.ChangesPasskey) {
			policies.RequestReconcile()
		}
	})
	return g
}

func newPolicies(config Config, cpu *engine.CPU) *engine.Policies {
	return engine.NewPolicies(engine.Config{
		Store: config.Store, Chats: config.Chats, Executors: config.Executors, Callbacks: config.Callbacks,
		CPU: cpu, PublicURL: config.PublicURL, Clock: config.Clock, Log: config.Log,
	}, config.Policy)
}

// Run does the gate's background work until ctx ends, and returns once the calls in flight have their outcome.
func (g *Gate) Run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { g.outbox.Run(ctx) })
	work.Go(func() { g.policies.Follow(ctx) })
	work.Go(func() { g.sweeper.Run(ctx) })
	work.Go(func() { g.deliverer.WatchForDeleted(ctx) })
	work.Go(func() { g.Agents.Run(ctx) })
	work.Go(func() { recovery.Watch(ctx, g.policies, g.store, g.log) })
	work.Wait()
}

// Recover makes a database safe that has lost commits, and otherwise does nothing.
func (g *Gate) Recover(ctx context.Context) error {
	return recovery.RecoverLostCommits(ctx, g.policies.Current(), g.store)
}
