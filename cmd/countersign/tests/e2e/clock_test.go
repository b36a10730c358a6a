package e2e

import (
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
)

// fakeClock is clockwork's, except that its tickers skip the ticks that nobody could receive. Clockwork's own
// step through each of them, which takes seconds when a story lets a month pass.
type fakeClock struct {
	*clockwork.FakeClock

	mu      sync.Mutex
	tickers map[*fakeTicker]bool
}

func newFakeClock(start time.Time) *fakeClock {
	return &fakeClock{FakeClock: clockwork.NewFakeClockAt(start), tickers: map[*fakeTicker]bool{}}
}

func (c *fakeClock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.FakeClock.Advance(d)
	for ticker := range c.tickers {
		ticker.catchUp(c.Now())
	}
}

func (c *fakeClock) NewTicker(period time.Duration) clockwork.Ticker {
	ticker := &fakeTicker{clock: c, ticks: make(chan time.Time, 1)}
	ticker.Reset(period)
	return ticker
}

// fakeTicker is guarded by its clock's mutex.
type fakeTicker struct {
	clock  *fakeClock
	ticks  chan time.Time
	period time.Duration
	next   time.Time
	// waiter never fires. It has BlockUntilContext count the ticker.
	waiter clockwork.Timer
}

func (t *fakeTicker) Chan() <-chan time.Time { return t.ticks }

func (t *fakeTicker) Reset(period time.Duration) {
	const never = 200 * 365 * 24 * time.Hour
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	t.period = period
	t.next = t.clock.Now().Add(period)
	if !t.clock.tickers[t] {
		t.clock.tickers[t] = true
		t.waiter = t.clock.NewTimer(never)
	}
}

func (t *fakeTicker) Stop() {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	delete(t.clock.tickers, t)
	t.waiter.Stop()
}

func (t *fakeTicker) catchUp(now time.Time) {
	if now.Before(t.next) {
		return
	}
	select {
	case t.ticks <- t.next:
	default:
	}
	t.next = t.next.Add(now.Sub(t.next).Truncate(t.period) + t.period)
}

func TestTheFakeClockTicksAsClockworksDoes(t *testing.T) {
	t.Parallel()
	start := time.Now()
	ours, theirs := newFakeClock(start), clockwork.NewFakeClockAt(start)
	ourTicker, theirTicker := ours.NewTicker(3*time.Second), theirs.NewTicker(3*time.Second)
	lastTick := func(ticker clockwork.Ticker) (at time.Time) {
		select {
		case at = <-ticker.Chan():
		default:
		}
		return at
	}
	for i, seconds := range []time.Duration{2, 1, 0, 100, 1, 1, 3, 6} {
		ours.Advance(seconds * time.Second)
		theirs.Advance(seconds * time.Second)
		if got, want := lastTick(ourTicker), lastTick(theirTicker); !got.Equal(want) {
			t.Errorf("step %d ticked at %v, want %v", i, got, want)
		}
	}
}
