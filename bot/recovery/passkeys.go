package recovery

import (
	"context"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

var byRestore = engine.PasskeyCause{
	Code: "restored",
	Text: "The database went back in time, and may have forgotten a removal. " +
		"If the passkey should still count, the operator runs `countersign passkeys confirm`.",
}

// suspendPasskeys is needed because the database may have forgotten that one was removed.
func (r run) suspendPasskeys(tx *engine.Tx) {
	keys, err := tx.View.Passkeys()
	tx.Fail(err)
	for _, key := range keys {
		if key.Active() {
			r.snap.Alerts.ChangePasskey(tx, key, store.EventPasskeySuspended, byRestore)
		}
	}
}

func countSuspended(ctx context.Context, db *store.Store) (count int, _ error) {
	keys, err := db.Passkeys(ctx)
	for _, key := range keys {
		if key.State == store.PasskeySuspended {
			count++
		}
	}
	return count, err
}
