package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// replica is a runner on a real store, whose handlers do as the test tells them.
type replica struct {
	t      *testing.T
	store  *store.Store
	runner *outbox.Runner
	stop   context.CancelFunc
	ended  chan struct{}

	mu     sync.Mutex
	inHand map[string]*try
	begun  []string
}

type try struct {
	*outbox.Task
	result chan error
}

// newReplica gives each executor name a lane. It is one wide, unless it is called "wary".
func newReplica(t *testing.T, db storetest.Database) *replica {
	r := &replica{t: t, store: db.Open(t), ended: make(chan struct{}), inHand: map[string]*try{}}
	r.runner = outbox.New(r.store, clockwork.NewRealClock(), slog.New(slog.DiscardHandler), func(job store.Job) outbox.Route {
		route := outbox.Route{Lane: string(job.Executor), Width: 1, Handle: r.handle}
		if job.Executor == "wary" {
			route.Width, route.SlowStart = 2, true
		}
		return route
	})
	r.store.OnCommit(r.runner.Committed)
	return r
}

func (r *replica) run() *replica {
	ctx, stop := context.WithCancel(r.t.Context())
	r.stop = stop
	go func() { r.runner.Run(ctx); close(r.ended) }()
	r.t.Cleanup(func() { <-r.ended })
	synctest.Wait()
	return r
}

func (r *replica) handle(_ context.Context, task *outbox.Task) error {
	name, result := string(task.Proposal), make(chan error)
	r.mu.Lock()
	r.inHand[name] = &try{task, result}
	if !task.Doubt.IsZero() {
		name += "?"
	}
	r.begun = append(r.begun, name)
	r.mu.Unlock()

	select {
	case err := <-result:
		if err != nil {
			return err
		}
		return r.write(store.Change{Finished: []store.JobID{task.ID}})
	case <-r.t.Context().Done():
		return r.t.Context().Err()
	}
}

func (r *replica) write(change store.Change) error {
	return r.store.Write(r.t.Context(), store.Needs{}, func(*store.View) (store.Change, error) { return change, nil })
}

func (r *replica) commit(change store.Change) {
	r.t.Helper()
	if err := r.write(change); err != nil {
		r.t.Fatal(err)
	}
}

// queue commits a card job for each name. Its first letter is its agent.
func (r *replica) queue(lane policy.ExecutorName, names ...policy.ID) {
	r.t.Helper()
	var change store.Change
	for _, name := range names {
		change.Jobs = append(change.Jobs, store.Job{Kind: store.PostCard, Executor: lane, Proposal: name, Agent: policy.AgentName(name[:1])})
	}
	r.commit(change)
}

func (r *replica) try(name string) *try {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inHand[name]
}

func (r *replica) end(name string, result error) { r.try(name).result <- result; synctest.Wait() }

// expect lets fake time pass, and checks which jobs have begun since it last looked. A "?" marks one in doubt.
func (r *replica) expect(within time.Duration, want string) {
	r.t.Helper()
	<-time.After(within)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(r.begun, " "); got != want {
		r.t.Fatalf("begun: %q, want %q", got, want)
	}
	r.begun = nil
}

var errDown = errors.New("the platform is down")

func TestAHungLaneHoldsUpOnlyItself(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		r.queue("hung", "a1", "a2")
		r.expect(time.Minute, "a1")
		r.queue("other", "a3")
		r.expect(0, "a3")
		r.end("a1", nil)
		r.expect(0, "a2")
	})
}

func TestAgentsTakeTurns(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		r.queue("lane", "a1", "a2", "a3", "a4", "b1", "b2", "c1")
		for name := range strings.FieldsSeq("a1 a2 b1 c1 a3 b2 a4") {
			r.expect(0, name)
			r.end(name, nil)
		}
	})
}

func TestASlowStartLaneWidensWithSuccess(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		r.queue("wary", "a1", "a2")
		r.expect(0, "a1")
		r.end("a1", nil)
		r.expect(0, "a2")
		r.queue("wary", "a3", "a4", "a5")
		r.expect(0, "a3")
		r.end("a2", nil)
		r.expect(0, "a4")
	})
}

func TestASlowStartLaneThatKeepsFailingMakesOneTryASecond(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		for i := range 23 {
			r.queue("wary", policy.ID(fmt.Sprint("a", i)))
		}
		for i := range 20 {
			r.expect(0, fmt.Sprint("a", i))
			r.end(fmt.Sprint("a", i), errDown)
		}
		r.expect(time.Second-1, "")
		r.expect(1, "a20")
		r.end("a20", nil)
		if r.try("a21") == nil || r.try("a22") == nil {
			t.Error("a success did not end the slow pace")
		}
	})
}

func TestAPauseStopsTheLaneAndLosesNothing(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		r.queue("lane", "a1", "b1")
		r.expect(0, "a1")
		r.end("a1", &outbox.PauseError{For: 3 * time.Second})
		r.queue("other", "c1")
		r.expect(3*time.Second-1, "c1")
		r.expect(1, "a1")
		r.end("a1", nil)
		r.expect(0, "b1")
	})
}

func TestAFailingJobBacksOffWithoutHoldingItsLane(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		r.queue("lane", "a1")
		r.expect(0, "a1")
		for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 30, 30} {
			delay := seconds * time.Second
			r.queue("lane", "b1")
			r.end("a1", errDown)
			r.end("b1", nil)
			r.expect(delay*79/100, "b1") // a fifth either way is jitter
			r.expect(delay*42/100, "a1")
		}
		r.end("a1", nil)
		r.expect(time.Minute, "")
	})
}

func TestATryThatMayHaveLandedIsGivenTimeToShow(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		r.queue("lane", "a1")
		r.try("a1").Doubt = time.Now()
		r.end("a1", errDown)
		r.expect(2*time.Second-1, "a1")
		r.expect(1, "a1?")
	})
}

func TestAJobWaitsForItsTimeOrItsProposalsEnd(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db).run()
		later := time.Now().Add(time.Second)
		r.commit(store.Change{
			Created: []store.Proposal{{ID: "a1", State: store.Approved, DueAt: later, Terms: store.Terms{Verdict: policy.Verdict{Tier: policy.Observe}}}},
			Entries: []store.Entry{{Proposal: "a1", State: store.Approved}},
			Jobs:    []store.Job{{Proposal: "a1", Executor: "one", NotBefore: later}, {Proposal: "a2", Executor: "two", NotBefore: later}},
		})
		r.expect(time.Second-1, "")
		r.commit(store.Change{Updated: []store.Proposal{{ID: "a1", State: store.Expired}}, Entries: []store.Entry{{Proposal: "a1", State: store.Expired}}})
		r.expect(0, "a1")
		if got := r.try("a1").Snapshot.State; got != store.Expired {
			t.Errorf("the snapshot is %s, want the latest state", got)
		}
		r.expect(1, "a2")
	})
}

func TestRecoveredJobsAreInDoubtExceptForDispatches(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		crashed := newReplica(t, db)
		crashed.queue("lane", "a1")
		crashed.commit(store.Change{Jobs: []store.Job{{Kind: store.Dispatch, Proposal: "a2"}}})

		r := newReplica(t, db).run()
		r.expect(0, "a2")
		r.expect(2*time.Second-1, "")
		r.expect(1, "a1?")
	})
}

// loseLease makes renewals fail, until restore is called.
func loseLease(t *testing.T, db storetest.Database) (restore func()) {
	db.Exec(t, "ALTER TABLE replicas RENAME TO away")
	return func() { db.Exec(t, "ALTER TABLE away RENAME TO replicas") }
}

func TestNoJobStartsWithoutALease(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db)
		restore := loseLease(t, db)
		r.run().queue("lane", "a1")
		r.expect(6*time.Second, "")
		restore()
		r.expect(4*time.Second, "a1")

		restore = loseLease(t, db)
		r.queue("lane", "a2")
		r.expect(21*time.Second, "") // the lease no longer outlasts two calls
		r.end("a1", nil)
		r.expect(0, "")
		restore()
		r.expect(6*time.Second, "a2?")
	})
}

func TestAReplicaThatWasOutOfTouchDropsOrDoubtsItsJobs(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		r := newReplica(t, db)
		r.queue("one", "a1")
		r.queue("two", "a2")
		r.expect(time.Minute, "")

		other := newReplica(t, db).run()
		<-time.After(2 * time.Second)
		other.end("a1", nil)
		other.end("a2", errDown)
		other.stop()
		<-other.ended

		r.run().expect(time.Minute, "a2?")
	})
}

func TestShutdownWaitsForJobsInHandAndHandsOverTheRest(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		next := newReplica(t, db).run()
		r := newReplica(t, db).run()
		r.queue("lane", "a1", "a2")
		r.stop()
		r.expect(time.Second, "a1")
		select {
		case <-r.ended:
			t.Fatal("Run returned with a job in hand")
		default:
		}

		r.end("a1", nil)
		<-r.ended
		r.expect(0, "")
		next.expect(6*time.Second, "a2?")
	})
}
