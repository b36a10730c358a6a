package main

import (
	"fmt"
	"slices"
	"time"
)

// figures are the results of one run, or the medians of several.
type figures struct {
	proposalToCard  time.Duration
	clickToExecutor time.Duration
	perSecond       float64
	// Resident memory, before any work and as the load ends; zero if unreadable.
	idleBytes, loadedBytes uint64
	// crowdBytes is the resident memory with the waiting agents, in the one run that has them.
	crowdBytes uint64
}

func (f figures) bothHops() time.Duration {
	return f.proposalToCard + f.clickToExecutor
}

func (f figures) String() string {
	return fmt.Sprintf("%s + %s ms, %.0f lifecycles/s",
		milliseconds(f.proposalToCard), milliseconds(f.clickToExecutor), f.perSecond)
}

func medians(runs []figures) figures {
	return figures{
		proposalToCard:  median(runs, func(f figures) time.Duration { return f.proposalToCard }),
		clickToExecutor: median(runs, func(f figures) time.Duration { return f.clickToExecutor }),
		perSecond:       median(runs, func(f figures) float64 { return f.perSecond }),
		idleBytes:       median(runs, func(f figures) uint64 { return f.idleBytes }),
		loadedBytes:     median(runs, func(f figures) uint64 { return f.loadedBytes }),
		crowdBytes:      runs[0].crowdBytes,
	}
}

// median needs at least one sample.
func median[S any, V time.Duration | float64 | uint64](samples []S, value func(S) V) V {
	values := make([]V, len(samples))
	for i, sample := range samples {
		values[i] = value(sample)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
