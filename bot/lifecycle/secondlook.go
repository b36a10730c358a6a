package lifecycle

import "github.com/countersign-bot/countersign/store"

// Sampled opens a second look at an approval.
type Sampled struct{}

func (Sampled) apply(m *move) {
	m.p.SecondLook.DrawnAt = m.now
	m.audit(store.Entry{Event: store.EventDrawn})
	m.redraw()
}

// LookedAt ends a second look.
type LookedAt struct{ Closure store.Decision }

func (e LookedAt) apply(m *move) {
	m.p.SecondLook.Closure = &e.Closure
	m.audit(decisionEntry(store.EventLookedAt, e.Closure))
	m.redraw()
}
