// Peer is the approval gate that a Go team would build on DBOS Transact: a
// durable workflow that posts a card, waits for a click, executes and updates.
//
// Every doubt is settled in its favour. It has no policy, schema or audit
// chain, never asks Slack who clicked, and reuses connections to the executor.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/slack-go/slack"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/cmd/bench/internal/wiring"
)

const (
	timeout = 5 * time.Second
	// More than there can be clients, so that no connection is dialled twice.
	idleConnections = 256
	// Its heap is small, so Go would collect too often. Countersign lets its own grow as far.
	heapGrowthPercent = 400
)

func main() {
	poolSize := flag.Int("pool", 0, "connections to PostgreSQL (required)")
	flag.Parse()
	debug.SetGCPercent(heapGrowthPercent)
	if err := serve(wiring.FromEnv(), int32(*poolSize)); err != nil {
		log.Fatal(err)
	}
}

func serve(settings wiring.Settings, poolSize int32) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	engine, err := newEngine(settings.Database, poolSize)
	if err != nil {
		return fmt.Errorf("open DBOS: %w", err)
	}
	signer, err := standardwebhooks.NewWebhook(settings.ExecutorSecret)
	if err != nil {
		return err
	}
	client := &http.Client{Timeout: timeout, Transport: &http.Transport{MaxIdleConnsPerHost: idleConnections}}
	g := &gate{
		settings: settings,
		engine:   engine,
		client:   client,
		signer:   signer,
		slack:    slack.New(settings.BotToken, slack.OptionAPIURL(settings.SlackURL), slack.OptionHTTPClient(client)),
	}
	dbos.RegisterWorkflow(engine, g.review)
	if err := dbos.Launch(engine); err != nil {
		return fmt.Errorf("launch DBOS: %w", err)
	}

	server := &http.Server{Addr: settings.Listen, Handler: g.routes(), ReadHeaderTimeout: timeout}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return dbos.Shutdown(engine, timeout)
}

// newEngine is tied to no signal, so that workflows end by dbos.Shutdown alone.
func newEngine(databaseURL string, poolSize int32) (dbos.Context, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	config.MinConns, config.MaxConns = poolSize, poolSize
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	return dbos.NewContext(context.Background(), dbos.Config{
		AppName:      "peer",
		SystemDBPool: pool,
		Logger:       slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
}
