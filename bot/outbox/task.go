package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Task is a job in the hands of this replica.
type Task struct {
	store.Job
	// Snapshot is the proposal as this replica last committed it, or nil. It spares a handler a read.
	Snapshot *store.Proposal
	// Doubt is the latest time at which an earlier try may have had an effect. It is zero if none can have.
	Doubt time.Time
	// WaitingSince is when an unbroken run of [WaitError]s began, or zero.
	WaitingSince time.Time
	// Gathered are the other tasks that the handler must finish with this one. See [Route.Gather].
	Gathered []*Task

	lane          *lane
	timer         clockwork.Timer // set while the task waits for a time
	behind        policy.ID       // set while the task also waits for that proposal
	startedAtMove int             // the count of moves when it last started
	tracksCommits bool            // it has not run yet, so this replica's commits keep its Snapshot up to date
	running       bool
	held          bool // by a pause
	maybeAdopted  bool // another replica may have had the job since this one last ran it
	retry         backoff.ExponentialBackOff
}

func (t *Task) dropSnapshot() {
	t.Snapshot = nil
	t.tracksCommits = false
}

// ifSmall returns nil for a proposal that a backlog must not keep in memory.
func ifSmall(p *store.Proposal) *store.Proposal {
	if p.Size() > snapshotBytes {
		return nil
	}
	return p
}

type tasksByProposal map[policy.ID][]*Task

func (m tasksByProposal) remove(id policy.ID, t *Task) {
	m[id] = slices.DeleteFunc(m[id], func(other *Task) bool { return other == t })
	if len(m[id]) == 0 {
		delete(m, id)
	}
}

// Route says where and how a job runs.
type Route struct {
	Lane string
	// Width is how many of the lane's jobs may run at once.
	Width int
	// SlowStart has the lane start with one job at a time and widen with each success. It slows down
	// if jobs keep failing.
	SlowStart bool
	// Gather is how many of the waiting jobs are handed over with each one that starts.
	Gather int
	// Handle returns nil only once the job is finished in the store.
	Handle func(context.Context, *Task) error
}

// ErrHeld means that the kill switch is holding the job. That is no failure, and it is looked at again soon.
var ErrHeld = errors.New("held by a pause")

// WaitError has the job run again after a while. It is no failure.
type WaitError struct {
	For time.Duration
	// Behind, if set, cuts the wait short once that proposal has moved on in this replica.
	Behind policy.ID
}

func (e *WaitError) Error() string { return "waiting for " + e.For.String() }

// PauseError makes the job's whole lane wait.
type PauseError struct{ For time.Duration }

func (e *PauseError) Error() string { return "paused for " + e.For.String() }
