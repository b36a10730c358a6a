package recovery

import (
	"context"
	"errors"
	"log/slog"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

// RecoverLostCommits does nothing unless the database has lost commits. Any number of replicas may run it together.
func RecoverLostCommits(ctx context.Context, snap *engine.Snapshot, db *store.Store) error {
	if needed, err := db.BeginRecovery(ctx); err != nil || !needed {
		return err
	}
	r := run{snap: snap, store: db, afterRollback: true}
	_, err := r.endAll(ctx)
	if err == nil {
		err = r.pauseEverything(ctx, "a database failover", store.Notice{
			Title: "The database has lost recent changes",
			Text: "It is older than it was a moment ago, as after a failover to a standby that lagged. " +
				"Actions that it does not know of may have run, so no proposal that was open in it will run now. " +
				"Everything is paused. Check the targets and the agents, and that the latest policy is in force, " +
				"and then type: ",
		})
	}
	if errors.Is(err, errRecovered) {
		return nil
	}
	return err
}

// Watch recovers whenever the store finds that it has lost commits, until ctx ends.
func Watch(ctx context.Context, policies *engine.Policies, db *store.Store, log *slog.Logger) {
	for {
		select {
		case <-db.RolledBack(): // after a failure, the next renewal of the lease says so again
		case <-ctx.Done():
			return
		}
		if err := RecoverLostCommits(ctx, policies.Current(), db); err != nil && ctx.Err() == nil {
			log.Error("the database has lost commits, and cannot be made safe yet", "error", err)
		}
	}
}
