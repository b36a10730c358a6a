package gate_test

import (
	"flag"
	"log"
	"testing"

	"github.com/countersign-bot/countersign/store/storetest"
)

// TestMain seeds the properties, so that a run can be repeated. -rapid.seed chooses another seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	storetest.Main(m)
}
