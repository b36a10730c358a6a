// Package server wires the settings, the policy, the store and the adapters into one running replica.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/connlimit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/policyfile"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Config is what a replica is made of. Only the first three fields are required.
type Config struct {
	Settings *settings.Settings
	Clock    clockwork.Clock
	Log      *slog.Logger
	// MaxSilence is how long a chat connection may say nothing before it is replaced.
	MaxSilence time.Duration
	// Reload makes the server read and publish the policy file at once.
	Reload <-chan os.Signal
	// PolicySettle is how long the policy file must have been unchanged at start-up, on a system that cannot tell
	// whether the file is being written.
	PolicySettle time.Duration
	// HostClock is compared with PostgreSQL's clock. It defaults to Clock.
	HostClock clockwork.Clock
	// ConsoleLinks and SignInURL are for the demo.
	ConsoleLinks []console.Link
	SignInURL    string
}

// Server is one replica.
type Server struct {
	// Mux has every route, and can be given more before Serve.
	Mux     *http.ServeMux
	Console *console.Console

	config    Config
	store     *store.Store
	unlock    func() error
	gate      *gate.Gate
	links     []chatLink
	upstreams []*mcp.Upstream

	policyFile *policyfile.Watcher
	// lastOffered is the last valid text that this replica gave the gate.
	lastOffered []byte
}

// New opens the database and publishes the policy. The caller must go on to call Serve.
func New(ctx context.Context, config Config) (_ *Server, err error) {
	file := policyfile.Watch(config.Settings.Policy, config.Log)
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	rules, err := config.loadPolicy(ctx, file)
	if err != nil {
		return nil, err
	}
	unlock, err := lockDatabase(config.Settings.Database)
	if err != nil {
		return nil, err
	}
	db, err := openStore(ctx, config.Settings, rules)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	db.CheckClock(cmp.Or(config.HostClock, config.Clock).Now)
	sessionKey, err := db.SessionKey(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close(), unlock())
	}
	s := &Server{
		Mux: http.NewServeMux(), config: config, store: db, unlock: unlock,
		policyFile: file, lastOffered: rules.Source,
	}

	rates := map[policy.AgentName]int{}
	tokens := map[policy.AgentName]func() []string{}
	for name, agent := range config.Settings.Agents {
		rates[name] = agent.Rate
		tokens[name] = agent.Tokens
	}
	chats := map[policy.Platform]bot.Chat{}
	s.gate = gate.New(gate.Config{
		Policy: rules, Store: db, Chats: chats, Executors: s.executors(), Callbacks: s.callbacks(), Rates: rates,
		Sweep: config.Settings.Sweep, Retention: config.Settings.Retention,
		PublicURL: config.Settings.Public(), ConsoleURL: config.Settings.Console(),
		Clock: config.Clock, Log: config.Log,
	})
	s.connectChats(chats)
	if err := s.gate.Recover(ctx); err != nil { // another replica may have died in the middle of it
		return nil, errors.Join(fmt.Errorf("recover from lost commits: %w", err), db.Close(), unlock())
	}
	if err := s.gate.PublishAtStart(ctx, rules); err != nil {
		return nil, errors.Join(fmt.Errorf("publish the policy: %w", err), db.Close(), unlock())
	}

	api := webhook.New(webhook.Config{
		Agents: s.gate.Agents, Sessions: s.gate.Agents, Tokens: tokens, Rates: rates,
		MaxBody: int64(config.Settings.MaxBody), Admitted: connlimit.Admit, Clock: config.Clock, Log: config.Log,
	})
	s.Console = console.New(console.Config{
		Gate: s.gate.People, Clock: config.Clock, Log: config.Log, PublicURL: config.Settings.Public(),
		SessionKey: sessionKey, Issuer: config.Issuer(), Links: config.ConsoleLinks, SignInURL: config.SignInURL,
		WithoutChat: len(chats) == 0,
	})
	s.Mux.Handle("/v1/", api)
	s.Mux.Handle("/openapi.json", api)
	s.Mux.Handle("/mcp", mcp.NewHandler(api, int64(config.Settings.MaxBody)))
	s.Mux.HandleFunc("GET /healthz", live)
	s.Mux.HandleFunc("GET /readyz", s.ready)
	s.Mux.Handle("/", s.Console)
	return s, nil
}

// openStore turns on encryption now if the settings or the policy need it, since doing so can take long.
func openStore(ctx context.Context, loaded *settings.Settings, rules *policy.Policy) (*store.Store, error) {
	db, err := store.Open(ctx, loaded.Database, lifecycle.Rules{}, loaded.DataKeys()...)
	if err != nil {
		return nil, loaded.ExplainKeyFault(err)
	}
	if !db.Protected() && (loaded.Retention > 0 || len(rules.ActionsWithSecrets()) > 0) {
		if err := db.Protect(ctx); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, nil
}

// lockDatabase keeps a second server off an SQLite file, where it would take over the first one's jobs.
func lockDatabase(database string) (unlock func() error, err error) {
	if store.IsURL(database) {
		return func() error { return nil }, nil
	}
	lock := flock.New(database + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the database: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another server is using %s; "+
			"only one server can use an SQLite file, and replicas need PostgreSQL", database)
	}
	return lock.Unlock, nil
}

func (s *Server) callbacks() map[policy.AgentName]bot.Callback {
	callbacks := map[policy.AgentName]bot.Callback{}
	for name, agent := range s.config.Settings.Agents {
		if to := agent.Callback; to != nil {
			callbacks[name] = webhook.Callback{URL: to.URL.String(), Secret: to.Secret.Read, Clock: s.config.Clock}
		}
	}
	return callbacks
}
