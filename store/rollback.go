package store

import (
	"context"
	"errors"

	"gorm.io/gorm"
)

// ErrRolledBack means that the database has lost commits, as in a failover to a standby that lagged. Until the
// recovery is complete, it takes only writes that have [Needs.Recovery].
var ErrRolledBack = errors.New("the database has lost commits, and what was open in it is being ended")

// EventOrphanedReply records the reply to a call whose proposal was lost. Its codes are the outcome and
// the proposal's id.
const EventOrphanedReply Event = "orphaned_reply"

const (
	selectHashAt = "SELECT coalesce(max(hash), '') FROM audit_entries WHERE seq = $1"

	// jobIDGap skips the ids of the lost jobs, which replicas may still have in hand.
	jobIDGap = 1 << 32
)

// seenHead is the newest head that this replica has read or written.
type seenHead struct {
	Checkpoint
	rollbacks int64
}

func (h *head) seen() seenHead { return seenHead{Checkpoint{h.Seq, h.Hash}, h.Rollbacks} }

// isLostIn reports whether the head is older than the one seen, or has forked from it, and no replica has
// recorded that yet. seenHash is the hash that the database now has for the last entry seen.
func (s seenHead) isLostIn(h *head, seenHash string) bool {
	switch {
	case h.Rollbacks != s.rollbacks:
		return h.Rollbacks < s.rollbacks
	case h.Seq <= s.Seq:
		return h.seen() != s
	default:
		return seenHash != s.Hash
	}
}

// follow moves this replica on to a head that it has read under the lock, unless commits have been lost.
func (s *Store) follow(h *head, seenHash string) error {
	lost := s.shared() && s.seen.isLostIn(h, seenHash)
	if lost || h.Recovering {
		select {
		case s.rolledBack <- struct{}{}:
		default:
		}
	}
	if lost {
		return ErrRolledBack
	}
	if h.Rollbacks != s.seen.rollbacks {
		s.uncertain = true // its jobs are no longer those that it was handed
	}
	s.seen = h.seen()
	return nil
}

// RolledBack has a value whenever a transaction has found that a recovery is needed.
func (s *Store) RolledBack() <-chan struct{} { return s.rolledBack }

// BeginRecovery reports whether a recovery is under way. If this replica has seen commits that are gone, it begins
// one, which lasts on every replica and across restarts until a change has [Change.Recovered]. It ends all
// sign-in tickets and sessions, as a restore does.
func (s *Store) BeginRecovery(ctx context.Context) (bool, error) {
	if !s.shared() {
		return false, nil
	}
	var found head
	begin := func(tx *gorm.DB, h head) error {
		found = h
		var seenHash string
		err := tx.Raw(selectHashAt, s.seen.Seq).Row().Scan(&seenHash)
		if err != nil || !s.seen.isLostIn(&h, seenHash) {
			return err
		}
		found.Rollbacks = max(h.Rollbacks, s.seen.rollbacks) + 1
		found.Recovering = true
		err = tx.Exec("UPDATE head SET rollbacks = ?, recovering = TRUE, last_job_id = last_job_id + ?",
			found.Rollbacks, found.Rollbacks*jobIDGap).Error
		if err != nil {
			return err
		}
		return endSignIns(tx)
	}
	if err := s.runOnWriter(ctx, func() error { return s.transact(begin) }); err != nil {
		return false, err
	}
	return found.Recovering, nil
}

// Recovering reports whether the recovery from lost commits has yet to be completed.
func (v *View) Recovering() bool { return v.head.Recovering }
