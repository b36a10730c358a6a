// Package demo runs the real server between a scripted agent and a sample target, and lets a visitor decide
// as any of a few sample people.
//
// Becoming someone without proof exists in this package alone, and only on loopback.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
)

const (
	pickerPath = "/demo/people"
	targetPath = "/demo/target"
	shopPath   = "/demo/shop"
	invitePath = "/demo/invitation"
	exportPath = "/demo/audit.jsonl"
)

// Run serves the demo on 127.0.0.1 until ctx ends, and leaves nothing behind. Port 0 is any free one.
// The link to open goes to stdout. The narration goes to stderr, which must be safe for concurrent use.
func Run(ctx context.Context, port uint16, stdout, stderr io.Writer) (err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err != nil {
		return err
	}
	defer listener.Close()

	folder, err := os.MkdirTemp("", "countersign-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()

	site := newSite(listener.Addr())
	api, err := client.New(client.Config{URL: site.URL, Token: site.AgentToken})
	if err != nil {
		return err
	}
	// Setting up is quick, and is allowed to finish, so that there is only one way to shut down.
	gate, err := newServer(context.WithoutCancel(ctx), site, folder, stderr)
	if err != nil {
		return err
	}
	narrator := log.New(stderr, "", 0)
	agent := &agent{gate: api, narrator: narrator}

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return gate.Serve(ctx, listener) })
	parts.Go(func() error {
		err := agent.play(ctx, script, func() {
			narrator.Print("Open this link to decide. Ctrl-C ends the demo and removes its data.")
			fmt.Fprintln(stdout, site.PublicURL+pickerPath)
		})
		if ctx.Err() != nil {
			return nil // the agent was interrupted, and did not fail
		}
		return err
	})
	return parts.Wait()
}

// newServer returns the server that `serve` would run, with the demo's pages added.
func newServer(ctx context.Context, site site, folder string, stderr io.Writer) (*server.Server, error) {
	loaded, err := site.install(folder)
	if err != nil {
		return nil, err
	}
	rules, err := loaded.LoadPolicy()
	if err != nil {
		return nil, err
	}
	journal := &journal{}
	target, err := newTarget(site.TargetSecret, journal)
	if err != nil {
		return nil, err
	}
	gate, err := server.New(ctx, server.Config{
		Settings:     loaded,
		Clock:        clockwork.NewRealClock(),
		Log:          slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		ConsoleLinks: []console.Link{{Label: "Target", URL: targetPath}, {Label: "Pick a person", URL: pickerPath}},
		SignInURL:    pickerPath,
	})
	if err != nil {
		return nil, err
	}

	pages := pages{console: gate.Console, policy: rules, journal: journal}
	gate.Mux.Handle("GET "+pickerPath, loopbackOnly(http.HandlerFunc(pages.showPicker)))
	pick := http.NewCrossOriginProtection().Handler(http.HandlerFunc(pages.pick))
	gate.Mux.Handle("POST "+pickerPath, loopbackOnly(pick))
	gate.Mux.Handle("GET "+targetPath, loopbackOnly(http.HandlerFunc(pages.showTarget)))
	gate.Mux.Handle("POST "+targetPath, loopbackOnly(target))
	gate.Mux.Handle(shopPath+"/", loopbackOnly(http.StripPrefix(shopPath, newShop(site.ShopToken, journal))))

	operator := operator{loaded}
	invite := http.NewCrossOriginProtection().Handler(http.HandlerFunc(operator.invite))
	gate.Mux.Handle("POST "+invitePath, loopbackOnly(invite))
	gate.Mux.Handle("GET "+exportPath, loopbackOnly(http.HandlerFunc(operator.export)))
	return gate, nil
}
