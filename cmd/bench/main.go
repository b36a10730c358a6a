// Bench measures Countersign side by side with the same gate built on DBOS
// Transact, and prints a Markdown table. From the root of the repository:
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
	"slices"
	"syscall"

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
	b := bench{options: opts, dir: dir}

	var versions []string
	for _, p := range programsOf(opts.targets) {
		log.Printf("building %s", p.name)
		version, err := p.build(ctx, dir)
		if err != nil {
			return err
		}
		versions = append(versions, p.title+" "+version)
	}

	if slices.ContainsFunc(opts.targets, func(t target) bool { return t.onPostgres }) {
		server, stop, err := openPostgres(ctx, opts.postgresURL)
		if err != nil {
			return err
		}
		defer stop()
		b.postgres = server
		versions = append(versions, "PostgreSQL "+server.Version)
	}

	rows, err := b.measureAll(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n%s\n", table(rows, opts), conditions(opts, dir, versions))
	return err
}

func openPostgres(ctx context.Context, url string) (server *postgres.Server, stop func(), err error) {
	if url == "" {
		return postgres.Start(ctx)
	}
	server, err = postgres.Connect(ctx, url)
	return server, func() {}, err
}
