// Package startup keeps the garbage collector from running while the program's packages are initialised.
//
// Their initialisers allocate about 6 MB, which by default takes two collections: a sixth of the time of
// `countersign hook`, which starts for every tool call. Go initialises a package as soon as its imports allow, so
// this one must import as little as it can.
package startup

import (
	"os"
	"runtime/debug"
)

// gcPercent puts the first collection off until the heap holds 16 MB.
const gcPercent = 400

// usualGCPercent is Go's default.
const usualGCPercent = 100

func init() { setGCPercent(gcPercent) }

// RestoreGC returns to the usual pace of collection, for a command that may hold much in memory.
func RestoreGC() { setGCPercent(usualGCPercent) }

// setGCPercent gives way to the operator's own GOGC.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
