package scale

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/store/storetest"
)

// factDelay is how long the target takes to give one fact.
const factDelay = 50 * time.Millisecond

// BenchmarkFacts compares a proposal that needs one fact with one that needs many, under default settings.
func BenchmarkFacts(b *testing.B) {
	d := deploy(b, storetest.SQLite(b))
	for _, many := range []string{"twenty-facts", "fifty-items"} {
		b.Run(many, func(b *testing.B) {
			d.B = b
			compare(b, "one-fact", many, noTarget, func(action string) time.Duration {
				return timed(func() { d.propose("helper", action, "north") })
			})
		})
	}
}
