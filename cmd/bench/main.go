// Bench measures Countersign side by side with the same gate built on DBOS
// Transact, then runs the main module's benchmarks of small against large
// inputs, and prints Markdown tables. From the root of the repository:
//
//	go run -C cmd/bench .
//
// It needs Linux or macOS, and PostgreSQL's binaries unless -postgres names a
// server. Databases are kept under TMPDIR, which should be on a real disk.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/countersign-bot/countersign/cmd/bench/internal/postgres"
)

func main() {
	log.SetFlags(0)
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		log.Fatal("bench: ", err)
	}
	if err := run(opts); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(opts options) error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()

	dir, err := os.MkdirTemp("", "countersign-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Printf("%s; %s.\n", hardware(dir), runtime.Version())
	for _, p := range opts.parts {
		began := time.Now()
		text, err := p.measure(ctx, opts, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		log.Printf("%s took %s", p.name, time.Since(began).Round(time.Second))
		fmt.Printf("\n## %s\n\n%s\n", p.title, text)
	}
	return nil
}

func measureLifecycles(ctx context.Context, opts options, dir string) (string, error) {
	b := bench{options: opts, dir: dir}

	var versions []string
	for _, p := range programsOf(opts.targets) {
		log.Printf("building %s", p.name)
		version, err := p.build(ctx, dir)
		if err != nil {
			return "", err
		}
		versions = append(versions, p.title+" "+version)
	}

	if slices.ContainsFunc(opts.targets, func(t target) bool { return t.onPostgres }) {
		server, stop, err := openPostgres(ctx, opts.postgresURL)
		if err != nil {
			return "", err
		}
		defer stop()
		b.postgres = server
		versions = append(versions, "PostgreSQL "+server.Version)
	}

	rows, err := b.measureAll(ctx)
	if err != nil {
		return "", err
	}
	return table(rows, opts) + "\n" + conditions(opts, versions), nil
}

func openPostgres(ctx context.Context, url string) (server *postgres.Server, stop func(), err error) {
	if url == "" {
		return postgres.Start(ctx)
	}
	server, err = postgres.Connect(ctx, url)
	return server, func() {}, err
}
