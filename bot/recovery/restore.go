package recovery

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Restoration is what [Restore] did.
type Restoration struct {
	// Ended holds the proposals that could have run again.
	Ended []EndedProposal `json:"ended"`
	// Erased lists the proposals whose content was lost with their key.
	Erased []policy.ID `json:"erased,omitempty"`
	// Suspended counts the passkeys that wait for the operator to confirm them.
	Suspended int `json:"suspended_passkeys,omitzero"`
	// Paused is true once the restore is complete.
	Paused bool `json:"paused"`
}

// Restore makes a copy from a backup safe to serve, and erases the unreadable proposals, whose data key is lost.
// It makes no outside call: cards and notices wait for the next server. If it fails, it can be run again.
func Restore(
	ctx context.Context, snap *engine.Snapshot, db *store.Store, unreadable []policy.ID,
) (done Restoration, err error) {
	if err := RecoverLostCommits(ctx, snap, db); err != nil { // the backup may have been made during a recovery
		return done, err
	}
	r := run{snap: snap, store: db}
	if done.Ended, err = r.endAll(ctx); err != nil {
		return done, err
	}
	for _, id := range unreadable {
		if err := r.erase(ctx, id); err != nil {
			return done, err
		}
		done.Erased = append(done.Erased, id)
	}

	err = r.pauseEverything(ctx, "countersign restore", store.Notice{
		Title: "The database was restored from a backup",
		Text: "All that happened after the backup is missing from it. " + describeEnded(len(done.Ended)) +
			" Everything is paused. Check the targets and the agents, and then type: ",
	})
	if err != nil {
		return done, err
	}
	if done.Suspended, err = countSuspended(ctx, db); err != nil {
		return done, err
	}
	done.Paused = true
	return done, db.MarkAsOriginal(ctx)
}

func describeEnded(count int) string {
	switch count {
	case 0:
		return "No proposal was open in the backup."
	case 1:
		return "One proposal was open in the backup, and will not run now."
	default:
		return fmt.Sprintf("%d proposals were open in the backup, and will not run now.", count)
	}
}

func (r run) erase(ctx context.Context, id policy.ID) error {
	_, err := r.records().Update(ctx, id, func(tx *engine.Tx) {
		if !tx.Done() { // it cannot be verified without its intent
			tx.Apply(lifecycle.Restored{})
		}
		tx.Apply(lifecycle.Erased{})
	})
	return err
}
