package outbox_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAKilledReplicasDispatchesAreTakenOverLongBeforeItsPosts(t *testing.T) {
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) {
		other := newReplica(t, db).run()
		killed := newReplica(t, db).run()
		killed.queue("chat", "a1")
		killed.commit(store.Change{Jobs: []store.Job{{Kind: store.Dispatch, Proposal: "a2"}}})
		other.expect(time.Minute, "")

		_ = killed.store.Close()
		other.expect(10*time.Second, "a2")
		other.expect(29*time.Second, "")
		other.expect(6*time.Second, "a1?")
	})
}

func TestAfterAnOutageAReplicaLetsTheOthersReportBeforeItTakesTheirCalls(t *testing.T) {
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) {
		other := newReplica(t, db).run()
		silent := newReplica(t, db).run()
		silent.commit(store.Change{Jobs: []store.Job{{Kind: store.Dispatch, Proposal: "a1"}}})
		other.expect(time.Second, "")

		_ = silent.store.Close()
		db.Exec(t, "ALTER TABLE replicas RENAME TO unreachable")
		other.expect(time.Minute, "")
		db.Exec(t, "ALTER TABLE unreachable RENAME TO replicas")
		other.expect(6*time.Second, "")
		other.expect(4*time.Second, "a1")
	})
}

func TestOnlyASmallProposalIsKeptWithItsTask(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		for id, size := range map[policy.ID]int{"small": 100, "large": 1 << 20} {
			p := store.Proposal{ID: id, State: store.Approved, Intent: policy.Frozen(strings.Repeat("1", size))}
			p.Verdict.Tier = policy.Observe
			r.commit(store.Change{
				Created: []store.Proposal{p},
				Entries: []store.Entry{{Proposal: id, State: store.Approved}},
				Jobs:    []store.Job{{Proposal: id, Executor: policy.ExecutorName(id)}},
			})
			if kept := r.try(string(id)).Snapshot != nil; kept != (id == "small") {
				t.Errorf("the %s proposal is kept: %t", id, kept)
			}
		}
	})
}

// stuckLog takes no line until the test ends.
type stuckLog struct{ t *testing.T }

func (l stuckLog) Write(line []byte) (int, error) {
	<-l.t.Context().Done()
	return len(line), nil
}

func TestAStuckLogHoldsUpNoCommit(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db)
		r.runner = outbox.New(r.store, clockwork.NewRealClock(), slog.New(slog.NewTextHandler(stuckLog{t}, nil)),
			func(job store.Job) outbox.Route {
				return outbox.Route{Lane: string(job.Executor), Width: 1, Handle: r.handle}
			})
		r.store.OnCommit(r.runner.Committed)
		r.run().queue("one", "a1")
		r.end("a1", errDown)
		r.queue("two", "b1")
		r.expect(0, "a1 b1")
	})
}
