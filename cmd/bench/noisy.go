package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/cmd/bench/internal/child"
	"github.com/countersign-bot/countersign/cmd/bench/internal/driver"
)

var noisyColumns = []column{
	figure("Click alone, p99 ms", "alone-ms"), figure("Beside the noise, p99 ms", "noisy-ms"),
	ratio("Beside ÷ alone", "noisy-ms", "alone-ms", 10), bounded("Peak resident MB", "peak-MB", 300),
}

// measureNoisy times clicks while another agent sends each kind of noise, to a fresh server.
func measureNoisy(ctx context.Context, opts options, dir string) (string, error) {
	if _, err := countersign.build(ctx, dir); err != nil {
		return "", err
	}
	b := bench{options: opts, dir: dir}
	out := newResultTable(noisyColumns)
	for _, noise := range driver.Noises() {
		result, err := b.measureNoise(ctx, noise)
		if err != nil {
			return "", fmt.Errorf("%s: %w", noise.Name, err)
		}
		log.Printf("%s: %v", noise.Name, result)
		out.add(noise.Name, result)
	}
	const method = "Each figure is of %d clicks, from the signed request to its answer, " +
		"on the real program with SQLite. " +
		"The other agent has the default limits, and sends from 32 clients that pause for 250 ms when refused. " +
		"Its unread replies are on 200 connections."
	return out.String() + "\n" + fmt.Sprintf(method, opts.clicks), nil
}

func (b *bench) measureNoise(ctx context.Context, noise driver.Noise) (result metrics, err error) {
	dir, err := b.newRunDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	database := filepath.Join(dir, "countersign.db")
	err = b.withProgram(ctx, countersign, dir, database, func(d *driver.Driver, process *child.Process) error {
		if _, err := d.Run(ctx, 1, b.warmup); err != nil {
			return err
		}
		alone, err := d.Clicks(ctx, b.clicks)
		if err != nil {
			return err
		}
		var beside []time.Duration
		err = d.During(ctx, noise, func() (err error) {
			beside, err = d.Clicks(ctx, b.clicks)
			return err
		})
		if err != nil {
			return err
		}
		peak := process.PeakResidentBytes()
		if peak == 0 {
			return errors.New("the server's memory cannot be read")
		}
		result = metrics{
			"alone-ms": p99Milliseconds(alone),
			"noisy-ms": p99Milliseconds(beside),
			"peak-MB":  float64(peak) / 1e6,
		}
		return nil
	})
	return result, err
}

func p99Milliseconds(samples []time.Duration) float64 {
	slices.Sort(samples)
	rank := (99*len(samples) + 99) / 100
	return samples[rank-1].Seconds() * 1000
}
