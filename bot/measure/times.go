package measure

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// Day is a day in UTC.
const Day = 24 * time.Hour

// Times is a distribution of waits. Each is rounded up to a second, from ten minutes on to a minute, and
// from ten hours on to an hour, so that its size does not grow with their number.
type Times struct {
	Count int
	Sum   time.Duration // of the waits as they were
	waits map[time.Duration]int
}

// Bounds are the upper ends of a histogram's buckets.
var Bounds = []time.Duration{
	10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, Day, 3 * Day, 7 * Day,
}

func roundUp(wait time.Duration) time.Duration {
	unit := time.Second
	if wait > 10*time.Hour {
		unit = time.Hour
	} else if wait > 10*time.Minute {
		unit = time.Minute
	}
	return (wait + unit - 1).Truncate(unit)
}

func (t *Times) add(wait time.Duration) {
	wait = max(wait, 0) // replicas' clocks differ
	t.merge(Times{Count: 1, Sum: wait})
	t.waits[roundUp(wait)]++
}

func (t *Times) merge(other Times) {
	if t.waits == nil {
		t.waits = map[time.Duration]int{}
	}
	t.Count += other.Count
	t.Sum += other.Sum
	addAll(t.waits, other.waits)
}

// Within counts the waits that took no longer than the bound.
func (t Times) Within(bound time.Duration) (count int) {
	for wait, n := range t.waits {
		if wait <= bound {
			count += n
		}
	}
	return count
}

// percentile returns the shortest wait that at least that percentage of the waits do not exceed.
func (t Times) percentile(percent int) time.Duration {
	seen := 0
	for _, wait := range slices.Sorted(maps.Keys(t.waits)) {
		seen += t.waits[wait]
		if seen*100 >= t.Count*percent {
			return wait
		}
	}
	return 0
}

func (t Times) median() time.Duration { return t.percentile(50) }

func (t Times) text(percent int) string {
	if t.Count == 0 {
		return nothing
	}
	return Span(t.percentile(percent))
}

// MarshalJSON gives the count and, unless that is zero, three percentiles in seconds.
func (t Times) MarshalJSON() ([]byte, error) {
	fields := map[string]float64{"count": float64(t.Count)}
	if t.Count > 0 {
		fields["median_seconds"] = t.median().Seconds()
		fields["p90_seconds"] = t.percentile(90).Seconds()
		fields["max_seconds"] = t.percentile(100).Seconds()
	}
	return json.Marshal(fields, json.Deterministic(true))
}

// Span writes a wait in its two largest units: "45s", "2h 30m", "3d".
func Span(wait time.Duration) string {
	wait = wait.Round(time.Second)
	switch {
	case wait >= Day:
		return twoUnits(wait/Day, "d", wait%Day/time.Hour, "h")
	case wait >= time.Hour:
		return twoUnits(wait/time.Hour, "h", wait%time.Hour/time.Minute, "m")
	case wait >= time.Minute:
		return twoUnits(wait/time.Minute, "m", wait%time.Minute/time.Second, "s")
	default:
		return fmt.Sprintf("%ds", wait/time.Second)
	}
}

// twoUnits leaves out the smaller unit if its count is zero.
func twoUnits[Count ~int64](large Count, largeUnit string, small Count, smallUnit string) string {
	if small == 0 {
		return fmt.Sprintf("%d%s", large, largeUnit)
	}
	return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
}
