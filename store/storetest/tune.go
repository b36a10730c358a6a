package storetest

import (
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
)

const (
	// leastParallel keeps a small machine busy, since a test spends much of its time waiting for a disk or a poll.
	leastParallel = 6

	// Tests make much garbage and keep little, so by default the collector would run all the time.
	heapGrowthPercent = 400
)

// sqliteRoot, unless empty, holds the SQLite files.
var sqliteRoot string

// tuneProcess sets the defaults that make tests fast. -parallel and GOGC still win.
func tuneProcess() {
	parallel := max(leastParallel, runtime.GOMAXPROCS(0))
	_ = flag.Set("test.parallel", strconv.Itoa(parallel)) // package testing has the flag, and the value is valid
	flag.Parse()
	if benchmarking() {
		return
	}
	sqliteRoot = memoryFolder()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
	}
}

// benchmarking reports whether this run measures something, and so needs the settings of production.
func benchmarking() bool { return flag.Lookup("test.bench").Value.String() != "" }

// sharedSettings are for the shared server, which no test stops and whose data nobody needs after a crash.
func sharedSettings() []string {
	if benchmarking() {
		return nil
	}
	return []string{"fsync=off", "full_page_writes=off", "autovacuum=off", "jit=off"}
}

// sqliteFolder returns a folder that is removed when the test ends. Where it can, it picks one in memory, in which
// the flush of each commit costs nothing.
func sqliteFolder(tb testing.TB) string {
	tb.Helper()
	if sqliteRoot == "" {
		return tb.TempDir()
	}
	dir, err := os.MkdirTemp(sqliteRoot, "countersign-sqlite-") //nolint:usetesting // TempDir takes no parent
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	return dir
}
