package main

import (
	"os"
	"runtime/debug"
)

// paceCollector lets the heap grow by 26 MB and a fifth between collections. By default it doubles, which
// collects a small heap too often, and doubles the cost of each waiting agent. The operator's own settings win.
// The ballast that it returns must be kept alive. It is never touched, and so is never resident.
func paceCollector() (ballast []byte) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 128<<20)
		debug.SetGCPercent(20)
	}
	return ballast
}
