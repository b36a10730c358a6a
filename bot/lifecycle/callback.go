package lifecycle

import "github.com/countersign-bot/countersign/store"

// noteEnding calls the agent back when a proposal is done, or its outcome is later corrected.
func (m *move) noteEnding(before store.Proposal) {
	if !m.p.CallsBack || !m.p.Done() || (before.Done() && before.State == m.p.State) {
		return
	}
	m.p.Endings++
	if !m.p.CallingBack {
		m.queueCallback()
	}
}

func (m *move) queueCallback() {
	m.p.CallingBack = true
	m.queue(store.Job{Kind: store.CallBack})
}

// CalledBack ends a callback's job. If the proposal has ended anew meanwhile, another follows.
type CalledBack struct {
	Ending int
	GaveUp bool
}

func (e CalledBack) apply(m *move) {
	m.p.CallingBack = false
	m.dirty = true
	if e.GaveUp {
		m.audit(store.Entry{Event: store.EventUndeliverable, Codes: []string{"callback"}})
	}
	if e.Ending != m.p.Endings {
		m.queueCallback()
	}
}

// Received is the agent's word that it has the outcome, so that the same request again is a new one.
type Received struct{}

func (Received) apply(m *move) {
	m.p.Received = true
	m.dirty = true
}
