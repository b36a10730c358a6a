package driver

import (
	"fmt"
	"sync"
	"time"
)

// lifecycle is what has been seen of one proposal. The ledger's lock guards it;
// a client reads card after posted is closed, and calledAt after finished is.
type lifecycle struct {
	id       string
	accepted bool
	card     card
	clicked  bool
	calledAt time.Time
	executed bool

	posted   chan struct{}
	finished chan struct{}
}

// card is a posted message, reduced to what a click needs.
type card struct {
	ts       string
	blockID  string
	actionID string
	value    string
	postedAt time.Time
}

// ledger checks that the steps of every lifecycle happen in order, and once each.
type ledger struct {
	mu        sync.Mutex
	byID      map[string]*lifecycle
	byMessage map[string]*lifecycle
	cards     chan *lifecycle // nil unless someone watches

	fault  error         // the first one
	failed chan struct{} // closed once fault is set
}

func newLedger() *ledger {
	return &ledger{
		byID:      map[string]*lifecycle{},
		byMessage: map[string]*lifecycle{},
		failed:    make(chan struct{}),
	}
}

// open creates the lifecycle on first sight, since a card may overtake the
// reply to its proposal. The caller holds the lock.
func (l *ledger) open(id string) *lifecycle {
	life, ok := l.byID[id]
	if !ok {
		life = &lifecycle{id: id, posted: make(chan struct{}), finished: make(chan struct{})}
		l.byID[id] = life
	}
	return life
}

func (l *ledger) recordProposal(id string) (*lifecycle, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	life := l.open(id)
	if life.accepted {
		return nil, fmt.Errorf("two proposals got the id %q", id)
	}
	life.accepted = true
	return life, nil
}

// recordCard gives the card its message's ts, and returns that.
func (l *ledger) recordCard(id string, c card) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	life := l.open(id)
	if life.card.ts != "" {
		return "", fmt.Errorf("proposal %s got a second card", id)
	}
	c.ts = fmt.Sprintf("%d.%06d", c.postedAt.Unix(), len(l.byMessage))
	life.card = c
	l.byMessage[c.ts] = life
	close(life.posted)
	if l.cards != nil {
		l.cards <- life
	}
	return c.ts, nil
}

// watchCards announces the cards that are posted from now on, of which there must be no more than n.
func (l *ledger) watchCards(n int) <-chan *lifecycle {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cards = make(chan *lifecycle, n)
	return l.cards
}

func (l *ledger) recordClick(life *lifecycle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	life.clicked = true
}

func (l *ledger) recordCall(id string, at time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	life, ok := l.byID[id]
	switch {
	case !ok || !life.clicked:
		return fmt.Errorf("proposal %q ran without approval", id)
	case !life.calledAt.IsZero():
		return fmt.Errorf("proposal %s ran twice", id)
	}
	life.calledAt = at
	return nil
}

func (l *ledger) recordUpdate(ts string, executed bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	life, ok := l.byMessage[ts]
	switch {
	case !ok:
		return fmt.Errorf("no card has the ts %q", ts)
	case !executed || life.executed:
		return nil
	case life.calledAt.IsZero():
		return fmt.Errorf("proposal %s is shown as executed but never ran", life.id)
	}
	life.executed = true
	close(life.finished)
	return nil
}

func (l *ledger) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault == nil {
		l.fault = err
		close(l.failed)
	}
}

func (l *ledger) audit() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		return l.fault
	}
	for id, life := range l.byID {
		if !life.accepted {
			return fmt.Errorf("a card was posted for %s, which nobody proposed", id)
		}
	}
	return nil
}
