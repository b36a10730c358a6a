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
)

// paceCollector replaces Go's rule of letting the heap double, which collects a small heap too often and
// doubles the cost of each waiting agent. The operator's own GOGC wins.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/max(live[0].Value.Uint64(), 1), leastGrowth), mostGrowth)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{}) // after the next collection
}
