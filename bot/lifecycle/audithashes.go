package lifecycle

import (
	"crypto/rand"
	"slices"

	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/store"
)

// cover gives an event's last audit entry the hashes of what has changed in the proposal's record.
func (m *move) cover() {
	if len(m.change.Entries) == m.coveredEntries {
		return
	}
	before := m.covered
	if m.hashes != nil {
		m.record(m.hashes)
		m.hashes = nil
		return
	}
	if before.State == "" {
		before.Coverage = store.Coverage{} // a new proposal shares no salt with one that it was made from
	}
	if before.Erased() && !before.Covered() {
		return // its erasure has no hash, and cannot be given one now
	}
	coverage := store.Coverage{Salt: before.Coverage.Salt, Observations: len(m.p.Observations)}
	// Without the old salt, no hash can confirm a guess at what was erased.
	if !before.Covered() || m.p.Erased() != before.Erased() {
		coverage.Salt = rand.Text()
	}
	if coverage != m.p.Coverage {
		m.p.Coverage = coverage
		m.dirty = true
	}
	m.record(record.Changes(before, *m.p))
}

// Cover salts a new proposal, and returns the hashes for [Admitted]. That masks and hashes all of its content.
func Cover(p *store.Proposal) store.Hashes {
	p.Coverage = store.Coverage{Salt: rand.Text()}
	return record.Changes(store.Proposal{}, *p)
}

func (m *move) record(hashes store.Hashes) {
	m.coveredEntries = len(m.change.Entries)
	m.change.Entries[m.coveredEntries-1].Hashes = hashes

	m.covered = *m.p
	m.covered.Decisions = slices.Clone(m.p.Decisions)
	m.covered.Attempts = slices.Clone(m.p.Attempts)
}
