package lifecycle_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestAChargeCountsOnceInsideItsWindowAndNeverOutside(t *testing.T) {
	const year = 365 * 24 * 60 * 60
	rapid.Check(t, func(t *rapid.T) {
		seconds := func(label string, least, most int) time.Duration {
			return time.Duration(rapid.IntRange(least, most).Draw(t, label)) * time.Second
		}
		window := seconds("window", 1, year)
		at := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(seconds("at", 0, year))
		age := rapid.SampledFrom([]time.Duration{-time.Minute, 0, window, window + time.Second, seconds("age", 0, year)}).Draw(t, "which")
		charge := policy.Charge{Budget: policy.DigestOf(nil), Amount: 7, Window: policy.Period(window), Counted: true}

		p := store.Proposal{ID: "a", Terms: store.Terms{CreatedAt: at, Verdict: policy.Verdict{Outcome: policy.Allow, Charges: []policy.Charge{charge}}}}
		_, change, err := lifecycle.Apply(p, at, lifecycle.Admitted{})
		counters := map[store.TallyKey]int{}
		for _, tally := range change.Tallies {
			counters[tally.Key] += tally.Count
		}
		used, keys := 0, lifecycle.UsageKeys(charge, at.Add(age))
		for _, key := range keys {
			used += counters[key]
		}
		if want := map[bool]int{true: 7}[age <= window]; err != nil || used != want || len(keys) > 120 {
			t.Fatalf("%d is used in %d buckets (%v), want %d", used, len(keys), err, want)
		}
	})
}
