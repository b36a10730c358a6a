package policy_test

import (
	"flag"
	"log"
	"runtime/debug"
	"testing"
)

// TestMain seeds the properties, so that a run can be repeated. -rapid.seed chooses another seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	debug.SetGCPercent(400) // the hostile inputs make gigabytes of garbage
	m.Run()
}
