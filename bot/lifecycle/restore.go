package lifecycle

import "github.com/countersign-bot/countersign/store"

// restoredDetail is stored, and [EndedByRestore] looks for it, so it must not change.
const restoredDetail = "the database was restored from an earlier backup, or failed over to a standby that lagged"

// EndedByRestore reports whether a restore ended the attempt. Its call may never have been made.
func EndedByRestore(attempt store.Attempt) bool { return attempt.Detail == restoredDetail }

// Restored makes sure that a proposal which was open in a backup never runs: it may have done so since.
type Restored struct{}

func (Restored) apply(m *move) {
	entry := store.Entry{Event: store.EventRestored}
	if m.p.State == store.Approved && !m.p.Plan.SignOff { // its approval is taken to be used up
		m.enter(store.Executing, entry)
		m.p.Attempts = append(m.p.Attempts, store.Attempt{StartedAt: m.now})
		m.p.Held = false
	}
	switch m.p.State {
	case store.Pending, store.Approved: // a sign-off has no call to be unsure of
		m.p.Restored = true
		m.enter(store.Revoked, entry)
	case store.Executing: // with no follow-up, which could end in a resend
		m.enter(outcomeState(*m.p, store.Unknown), entry)
		m.setLastOutcome(store.Unknown, restoredDetail)
	default:
		m.stopFollowing(entry)
	}
}
