package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is how far a small heap grows between collections.
	headroom = 19 << 20
	// A large one grows by leastGrowth percent instead.
	leastGrowth, mostGrowth = 20, 400
	// leastLimit is the lowest soft limit on the memory of the runtime.
	leastLimit = 160 << 20
)

// tuneGC replaces Go's rule of letting the heap double, which collects a small heap too often and
// doubles the cost of each waiting agent. The operator's own GOGC or GOMEMLIMIT wins.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	live, stacks := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	debug.SetGCPercent(int(min(max(100*headroom/max(live, 1), leastGrowth), mostGrowth)))
	if os.Getenv("GOMEMLIMIT") == "" {
		// In a sudden flood, a small heap's percentage still applies to a large one until this runs again.
		debug.SetMemoryLimit(int64(max(leastLimit, 2*(live+stacks))))
	}
	runtime.AddCleanup(new(*int), func(struct{}) { tuneGC() }, struct{}{}) // runs again after the next collection
}
