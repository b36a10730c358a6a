package scale

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/store/storetest"
)

var leastTurns = flag.Int("turns", 1, "turns of each comparison, if -benchtime gives fewer")

func TestMain(m *testing.M) { storetest.Main(m) }

func onEachDatabase(b *testing.B, run func(b *testing.B, create func(testing.TB) storetest.Database)) {
	b.Run("SQLite", func(b *testing.B) { run(b, storetest.SQLite) })
	b.Run("PostgreSQL", func(b *testing.B) { run(b, storetest.Postgres) })
}

// noTarget is for a ratio that is only shown.
const noTarget = 0

// compare takes the inputs in turns, so that a slow spell of the machine falls on both, and reports their medians.
func compare[T any](b *testing.B, small, large T, target float64, measure func(T) time.Duration) {
	var smalls, larges []time.Duration
	turn := func() { smalls, larges = append(smalls, measure(small)), append(larges, measure(large)) }
	for b.Loop() {
		turn()
	}
	for len(smalls) < *leastTurns {
		turn()
	}
	b.ReportMetric(milliseconds(median(smalls)), "small-ms")
	b.ReportMetric(milliseconds(median(larges)), "large-ms")
	b.ReportMetric(target, "target")
	b.ReportMetric(0, "ns/op")
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
