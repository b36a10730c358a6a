// Package chattest holds what the fakes of Slack and Discord do alike: they keep state that a test can wait
// on, record what the app sent and which rules it broke, and make calls go wrong. It knows no protocol.
package chattest

import (
	"sync"
	"time"
)

// Patience bounds every wait, in real time.
const Patience = 10 * time.Second

// Lock guards a fake's state, and lets a test wait for that to change. The zero value is ready for use.
type Lock struct {
	mu      sync.Mutex
	changed chan struct{} // nil while nobody waits
}

// View locks the state until the function that it returns is called.
func (l *Lock) View() (done func()) {
	l.mu.Lock()
	return l.mu.Unlock
}

// Edit is like View, and then wakes everyone who waits.
func (l *Lock) Edit() (done func()) {
	l.mu.Lock()
	return func() {
		if l.changed != nil {
			close(l.changed)
			l.changed = nil
		}
		l.mu.Unlock()
	}
}

// Await reports whether the condition came to hold within [Patience]. It calls it unlocked, after each change.
func (l *Lock) Await(holds func() bool) bool { return l.AwaitFor(Patience, holds) }

// AwaitFor is Await with another limit.
func (l *Lock) AwaitFor(limit time.Duration, holds func() bool) bool {
	for timeout := time.After(limit); ; {
		changed := l.nextChange()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		}
	}
}

func (l *Lock) nextChange() <-chan struct{} {
	defer l.View()()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.changed
}
