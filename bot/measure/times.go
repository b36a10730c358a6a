package measure

import (
	"fmt"
	"maps"
	"slices"
	"strings"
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
var Bounds = []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, Day, 3 * Day, 7 * Day}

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
	t.Count, t.Sum = t.Count+other.Count, t.Sum+other.Sum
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

// percentile returns the shortest wait that so many of each hundred do not exceed.
func (t Times) percentile(percent int) time.Duration {
	seen := 0
	for _, wait := range slices.Sorted(maps.Keys(t.waits)) {
		if seen += t.waits[wait]; seen*100 >= t.Count*percent {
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
		fields["median_seconds"], fields["p90_seconds"], fields["max_seconds"] = t.median().Seconds(), t.percentile(90).Seconds(), t.percentile(100).Seconds()
	}
	return json.Marshal(fields, json.Deterministic(true))
}

// Span writes a wait in its two largest units: "45s", "2h 30m", "3d".
func Span(wait time.Duration) string {
	large, small, names := time.Minute, time.Second, "ms"
	switch wait = wait.Round(time.Second); {
	case wait < time.Minute:
		return fmt.Sprintf("%ds", wait/time.Second)
	case wait >= Day:
		large, small, names = Day, time.Hour, "dh"
	case wait >= time.Hour:
		large, small, names = time.Hour, time.Minute, "hm"
	}
	return strings.TrimSuffix(fmt.Sprintf("%d%c %d%c", wait/large, names[0], wait%large/small, names[1]), " 0"+names[1:])
}
