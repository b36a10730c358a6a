package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/cmd/bench/internal/driver"
)

type options struct {
	parts       []part
	targets     []target
	clients     int
	waiting     int
	clicks      int
	duration    time.Duration
	warmup      time.Duration
	runs        int
	peerPool    int
	postgresURL string
}

func parseOptions(args []string) (options, error) {
	o := options{parts: allParts, targets: allTargets}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	listFlag(flags, "parts", &o.parts, func(p part) string { return p.name })
	flags.IntVar(&o.clicks, "clicks", 1000, "clicks for each figure beside a noisy agent")
	// The other flags are for the lifecycles.
	listFlag(flags, "targets", &o.targets, func(t target) string { return t.name })
	flags.IntVar(&o.clients, "clients", 32, "concurrent clients while measuring throughput")
	flags.IntVar(&o.waiting, "waiting", 10_000, "agents that wait at once, at the end of Countersign's first run")
	flags.DurationVar(&o.duration, "duration", 5*time.Second, "length of each measurement: latency, then throughput")
	flags.DurationVar(&o.warmup, "warmup", 2*time.Second, "length of the unmeasured load that starts each run")
	flags.IntVar(&o.runs, "runs", 3, "runs of each target, whose medians are reported")
	// On two cores the peer is fastest with 10 to 20 connections.
	flags.IntVar(&o.peerPool, "peer-pool", 20, "the peer's connections to PostgreSQL")
	flags.StringVar(&o.postgresURL, "postgres", "",
		"`URL` of a server on which to create and drop databases (default a temporary one)")
	if err := flags.Parse(args); err != nil {
		return options{}, err
	}
	if flags.NArg() > 0 {
		return options{}, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return o, errors.Join(
		within("clients", o.clients, 1, driver.MaxClients),
		within("waiting", o.waiting, 0, 12_000), // the calls that one agent may have open
		within("clicks", o.clicks, 1, 100_000),
		within("duration", o.duration, 100*time.Millisecond, time.Minute),
		within("warmup", o.warmup, 0, time.Minute),
		within("runs", o.runs, 1, 25),
		// DBOS keeps one connection for LISTEN, and PostgreSQL allows 100 by default.
		within("peer-pool", o.peerPool, 2, 90),
	)
}

// listFlag adds a flag that picks some of the items in chosen, which must start with all of them.
func listFlag[T any](flags *flag.FlagSet, name string, chosen *[]T, nameOf func(T) string) {
	all := *chosen
	var names []string
	for _, item := range all {
		names = append(names, nameOf(item))
	}
	flags.Func(name, "comma-separated `list` of "+strings.Join(names, ", ")+" (default all)", func(list string) error {
		*chosen = nil
		for item := range strings.SplitSeq(list, ",") {
			i := slices.Index(names, item)
			if i < 0 {
				return fmt.Errorf("none is named %q", item)
			}
			*chosen = append(*chosen, all[i])
		}
		return nil
	})
}

func within[T cmp.Ordered](name string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("-%s must be between %v and %v", name, least, most)
	}
	return nil
}
