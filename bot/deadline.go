package bot

import (
	"time"

	"github.com/jonboulle/clockwork"
)

// Deadline is the moment after which no byte of a call may leave. The zero value never passes.
type Deadline struct {
	clock clockwork.Clock
	at    time.Time
}

// DeadlineIn returns the deadline that is that far from now.
func DeadlineIn(clock clockwork.Clock, d time.Duration) Deadline {
	return Deadline{clock, clock.Now().Add(d)}
}

// Passed reports whether the time is up.
func (d Deadline) Passed() bool { return d.clock != nil && d.Left() <= 0 }

// Left returns the time that remains, by whichever clock has run further. The monotonic one stands still while a
// machine is suspended, and the wall clock can be set back.
func (d Deadline) Left() time.Duration {
	now := d.clock.Now()
	return min(d.at.Sub(now), d.at.Round(0).Sub(now.Round(0)))
}
