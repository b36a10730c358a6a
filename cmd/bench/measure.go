package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/countersign-bot/countersign/cmd/bench/internal/child"
	"github.com/countersign-bot/countersign/cmd/bench/internal/driver"
	"github.com/countersign-bot/countersign/cmd/bench/internal/postgres"
)

//go:embed config
var config embed.FS

type bench struct {
	options
	dir      string           // holds the binaries, and a folder for each run
	postgres *postgres.Server // nil if no target needs it
}

// measureAll takes the targets in turn, so that a slow spell of the machine
// falls on all of them.
func (b *bench) measureAll(ctx context.Context) ([]row, error) {
	runs := make([][]figures, len(b.targets))
	for run := 1; run <= b.runs; run++ {
		for i, t := range b.targets {
			f, err := b.measure(ctx, t, run == 1 && t.program == countersign)
			if err != nil {
				return nil, fmt.Errorf("%s, run %d: %w", t, run, err)
			}
			log.Printf("run %d of %d, %s: %s", run, b.runs, t, f)
			runs[i] = append(runs[i], f)
		}
	}
	rows := make([]row, len(b.targets))
	for i, t := range b.targets {
		rows[i] = row{target: t, figures: medians(runs[i])}
	}
	return rows, nil
}

// measure makes one run, in a fresh folder and on a fresh database.
func (b *bench) measure(ctx context.Context, t target, crowd bool) (_ figures, err error) {
	dir, err := b.newRunDir()
	if err != nil {
		return figures{}, err
	}
	defer os.RemoveAll(dir)
	if !t.onPostgres {
		return b.drive(ctx, t.program, dir, filepath.Join(dir, "countersign.db"), crowd)
	}

	database, drop, err := b.postgres.CreateDatabase(ctx)
	if err != nil {
		return figures{}, err
	}
	defer func() { err = errors.Join(err, drop()) }()
	return b.drive(ctx, t.program, dir, database, crowd)
}

// newRunDir makes a folder that holds the settings.
func (b *bench) newRunDir() (string, error) {
	dir, err := os.MkdirTemp(b.dir, "run-")
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, config)
}

func (b *bench) drive(ctx context.Context, p *program, dir, database string, crowd bool) (f figures, err error) {
	err = b.withProgram(ctx, p, dir, database, func(d *driver.Driver, process *child.Process) (err error) {
		f, err = b.load(ctx, d, process)
		if err == nil && crowd && b.waiting > 0 {
			err = d.Crowd(ctx, b.waiting, func() { f.crowdBytes = process.ResidentBytes() })
		}
		return err
	})
	return f, err
}

// withProgram starts the program, calls use, stops the program and checks what it did.
func (b *bench) withProgram(
	ctx context.Context, p *program, dir, database string, use func(*driver.Driver, *child.Process) error,
) error {
	listen, err := child.FreeAddress()
	if err != nil {
		return err
	}
	d := driver.Start(listen, database)
	defer d.Close()

	cmd := exec.Command(p.binary(b.dir), p.args(b.options)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), d.Settings.Environ()...)
	process, err := child.Start(ctx, cmd, d.Ready)
	if err != nil {
		return errors.Join(d.Verify(), err)
	}

	err = use(d, process)
	process.Stop()
	if err == nil {
		err = d.Verify()
	}
	if err != nil {
		return process.Explain(err)
	}
	return nil
}

func (b *bench) load(ctx context.Context, d *driver.Driver, process *child.Process) (figures, error) {
	idleBytes := process.ResidentBytes()
	if _, err := d.Run(ctx, b.clients, b.warmup); err != nil {
		return figures{}, fmt.Errorf("warm-up: %w", err)
	}
	alone, err := d.Run(ctx, 1, b.duration)
	if err != nil {
		return figures{}, fmt.Errorf("one client: %w", err)
	}
	start := time.Now()
	together, err := d.Run(ctx, b.clients, b.duration)
	if err != nil {
		return figures{}, fmt.Errorf("%d clients: %w", b.clients, err)
	}
	elapsed := time.Since(start)

	return figures{
		proposalToCard:  median(alone, func(t driver.Timing) time.Duration { return t.ProposalToCard }),
		clickToExecutor: median(alone, func(t driver.Timing) time.Duration { return t.ClickToExecutor }),
		perSecond:       float64(len(together)) / elapsed.Seconds(),
		idleBytes:       idleBytes,
		loadedBytes:     process.ResidentBytes(),
	}, nil
}
