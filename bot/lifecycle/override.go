package lifecycle

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/store"
)

// OverridePrepared records what a commander is about to be shown, so that their button can mean only that.
type OverridePrepared struct{ Override store.PreparedOverride }

func (e OverridePrepared) apply(m *move) {
	m.require(store.Pending)
	m.p.Prepared = append(slices.Clip(m.p.Prepared), e.Override)
	m.dirty = true
	m.audit(decisionEntry(store.EventOverridePrepared, e.Override.Decision))
}

// Overridden fills every seat at once.
type Overridden struct {
	Decision store.Decision
	Override store.Override
}

func (e Overridden) apply(m *move) {
	m.require(store.Pending)
	m.p.Decisions = append(m.p.Decisions, e.Decision)
	m.p.Override = e.Override
	m.p.Prepared = nil
	entry := decisionEntry(store.EventOverridden, e.Decision)
	entry.Bypassed = e.Override.Bypassed
	m.enter(store.Approved, entry)
	m.queueDispatch(m.now)
}

// ReviewClosed ends an override's after-action review.
type ReviewClosed struct{ Closure store.Decision }

func (e ReviewClosed) apply(m *move) {
	m.p.Override.Closure = &e.Closure
	m.audit(decisionEntry(store.EventReviewClosed, e.Closure))
	m.redraw()
}

// ReviewOverdue notes a reminder, and when the next one is due.
type ReviewOverdue struct{ Next time.Time }

func (e ReviewOverdue) apply(m *move) {
	m.p.Override.RemindAt = e.Next
	m.dirty = true
	m.audit(store.Entry{Event: store.EventReviewOverdue})
}
