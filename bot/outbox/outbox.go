// Package outbox runs the jobs that the store has committed.
//
// Jobs are handed over in process after each commit; the database is only asked for them to recover
// from a crash. Each job runs in a lane, such as one channel or one executor, so that whatever is slow
// holds up only itself. A job is tried until its handler has finished it in the store.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/store"
)

const (
	// CallTimeout bounds a call to a chat platform. A job only starts while the lease will outlast two.
	CallTimeout = 10 * time.Second

	lease = 40 * time.Second

	// settleTime gives a call whose reply was lost the time to land, before anyone looks for its effect.
	settleTime   = 2 * time.Second
	longestRetry = 30 * time.Second
	// After failuresThatSlow in a row, a slow-start lane makes one try in each failingPace until one succeeds.
	failuresThatSlow = 20
	failingPace      = time.Second
	// heldRetry is how soon a held job notices that another replica has ended the pause.
	heldRetry = 5 * time.Second
	// snapshotBacklog is the queue length past which tasks wait without their proposal, to bound memory.
	snapshotBacklog = 256
	// snapshotBytes is the size past which a proposal is read again rather than kept.
	snapshotBytes = 16 << 10
)

// Runner holds this replica's jobs.
type Runner struct {
	store *store.Store
	clock clockwork.Clock
	log   *slog.Logger
	route func(store.Job) Route

	// The store's writer waits for mu after each commit, so nothing may log or block while it is held.
	mu         sync.Mutex
	ctx        context.Context // of Run; nil outside it
	startUntil time.Time       // the lease covers jobs that start before this
	damaged    []store.JobID   // found by a reload, and not yet logged
	tasks      map[store.JobID]*Task
	byProposal tasksByProposal
	followers  followers
	lanes      map[string]*lane
	workers    sync.WaitGroup
}

// New returns a runner. It must be told of each commit.
func New(s *store.Store, clock clockwork.Clock, log *slog.Logger, route func(store.Job) Route) *Runner {
	return &Runner{
		store:      s,
		clock:      clock,
		log:        log,
		route:      route,
		startUntil: lastStart(clock.Now()),
		tasks:      map[store.JobID]*Task{},
		byProposal: tasksByProposal{},
		lanes:      map[string]*lane{},
		followers:  followers{waiting: tasksByProposal{}},
	}
}

// lastStart is when a lease that is taken now stops covering new jobs. Like the lease, it goes by the wall
// clock, which runs on while a machine is suspended.
func lastStart(now time.Time) time.Time { return now.Add(lease - 2*CallTimeout).Round(0) }

// Run works until ctx ends. It then waits for the jobs in hand, and lets other replicas have the rest.
func (r *Runner) Run(ctx context.Context) {
	ticker := r.clock.NewTicker(r.store.RenewalInterval())
	defer ticker.Stop()
	for ctx.Err() == nil {
		r.renew(ctx)
		select {
		case <-ticker.Chan():
		case <-ctx.Done():
		}
	}

	r.locked(func() { r.ctx = nil })
	r.workers.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := r.store.ReleaseLease(last); err != nil {
		r.log.Warn("other replicas must wait for the lease to run out", "error", err)
	}
}

func (r *Runner) renew(ctx context.Context) {
	now := r.clock.Now()
	if err := r.store.RenewLease(ctx, now, now.Add(lease)); err != nil {
		if ctx.Err() == nil {
			r.log.Error("cannot renew the outbox's lease", "error", err)
		}
		return
	}
	var damaged []store.JobID
	r.locked(func() {
		damaged, r.damaged = r.damaged, nil
		r.ctx = ctx
		r.startUntil = lastStart(now)
		for _, l := range r.lanes {
			r.startReady(l)
		}
	})
	if len(damaged) > 0 {
		r.log.Error("stored jobs cannot be read, and will not run", "jobs", damaged)
	}
}

// Committed takes over a commit's jobs, and brings the waiting ones up to date.
func (r *Runner) Committed(commit store.Commit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if commit.Reloaded {
		r.keepOnly(commit.Jobs)
		r.damaged = commit.Damaged
	}
	for id, p := range commit.Proposals {
		for _, t := range r.byProposal[id] {
			r.refresh(t, p)
		}
		if p.State != store.Executing {
			r.wakeFollowers(id)
		}
	}
	if commit.PausesChanged {
		for _, t := range r.tasks {
			if t.held {
				r.releaseEarly(t)
			}
		}
	}
	for _, job := range commit.Jobs {
		if r.tasks[job.ID] == nil {
			r.add(job, commit)
		}
	}
}

// keepOnly forgets the jobs that another replica adopted while this one was out of touch. If the lease
// ran out meanwhile, another replica may also have begun the remaining jobs before it gave them up.
func (r *Runner) keepOnly(jobs []store.Job) {
	own := make(map[store.JobID]bool, len(jobs))
	for _, job := range jobs {
		own[job.ID] = true
	}
	lapsed := r.clock.Now().After(r.startUntil)
	for id, t := range r.tasks {
		if !own[id] {
			r.forget(t)
		}
		t.maybeAdopted = t.maybeAdopted || lapsed
	}
}

func (r *Runner) refresh(t *Task, p *store.Proposal) {
	if t.running || !t.tracksCommits {
		return
	}
	t.Snapshot = ifSmall(p)
	// Whatever the job was waiting for, it has now happened or never will.
	if p.Done() {
		r.releaseEarly(t)
	}
}

func (r *Runner) add(job store.Job, commit store.Commit) {
	route := r.route(job)
	if r.lanes[route.Lane] == nil {
		r.lanes[route.Lane] = newLane(route)
	}
	t := &Task{Job: job, lane: r.lanes[route.Lane]}
	t.retry = backoff.ExponentialBackOff{
		InitialInterval:     time.Second,
		RandomizationFactor: 0.2,
		Multiplier:          2,
		MaxInterval:         longestRetry,
	}
	if p, found := commit.Proposals[job.Proposal]; found && t.lane.waiting < snapshotBacklog {
		t.Snapshot = ifSmall(p)
		t.tracksCommits = true
	}
	r.tasks[job.ID] = t
	r.byProposal[job.Proposal] = append(r.byProposal[job.Proposal], t)

	if commit.Reloaded || job.InDoubt {
		r.resume(t)
	} else {
		r.schedule(t, r.clock.Until(job.NotBefore))
	}
}

// resume schedules a task that someone may have begun.
func (r *Runner) resume(t *Task) {
	t.maybeAdopted = false
	t.dropSnapshot()
	delay := r.clock.Until(t.NotBefore)
	if t.Kind != store.Dispatch { // a dispatch has its attempts on disk, and is never in doubt
		t.Doubt = r.clock.Now().Add(settleTime)
		delay = max(delay, settleTime)
	}
	r.schedule(t, delay)
}

func (r *Runner) forget(t *Task) {
	if r.tasks[t.ID] != t {
		return
	}
	delete(r.tasks, t.ID)
	r.byProposal.remove(t.Proposal, t)
}

func (r *Runner) schedule(t *Task, delay time.Duration) {
	if delay <= 0 {
		r.release(t)
		return
	}
	t.timer = r.clock.AfterFunc(delay, func() { r.locked(func() { r.release(t) }) })
}

func (r *Runner) release(t *Task) {
	t.timer = nil
	r.followers.remove(t)
	t.lane.push(t)
	r.startReady(t.lane)
}

// releaseEarly cuts a task's wait short, unless its timer has just fired.
func (r *Runner) releaseEarly(t *Task) {
	if t.timer != nil && t.timer.Stop() {
		r.release(t)
	}
}

// startReady starts as many of the lane's tasks as may run now.
func (r *Runner) startReady(l *lane) {
	now := r.clock.Now()
	for r.ctx != nil && r.ctx.Err() == nil && now.Before(r.startUntil) && l.hasRoom(now) {
		t := l.pop()
		if r.tasks[t.ID] != t {
			continue
		}
		if t.maybeAdopted && t.Kind != store.Dispatch {
			r.resume(t)
			continue
		}
		r.gather(t)
		ctx := r.ctx
		t.startedAtMove = r.followers.moves
		t.running = true
		l.running++
		r.workers.Go(func() {
			err := l.route.Handle(ctx, t)
			var retryIn time.Duration
			r.locked(func() { retryIn = r.ended(ctx, t, err) })
			if retryIn > 0 {
				r.log.Warn("a job will be tried again",
					"job", t.Kind, "proposal", t.Proposal, "in", retryIn.Round(time.Second), "error", err)
			}
		})
	}
}

// ended returns how long the task waits if it has failed, and otherwise zero.
func (r *Runner) ended(ctx context.Context, t *Task, err error) (retryIn time.Duration) {
	l := t.lane
	l.running--
	t.running = false
	t.dropSnapshot()
	r.scatter(t, err == nil)
	t.held = errors.Is(err, ErrHeld)
	wait, waits := errors.AsType[*WaitError](err)
	if !waits {
		t.WaitingSince = time.Time{}
	}
	pause, paused := errors.AsType[*PauseError](err)
	switch {
	case err == nil:
		r.forget(t)
		l.widen()
	case waits:
		r.wait(t, wait)
	case t.held:
		r.schedule(t, heldRetry)
	case paused:
		l.putBack(t)
		r.pause(l, pause.For)
	case ctx.Err() == nil:
		retryIn = t.retry.NextBackOff()
		if !t.Doubt.IsZero() {
			retryIn = max(retryIn, settleTime)
			t.Doubt = r.clock.Now().Add(settleTime)
		}
		r.schedule(t, retryIn)
		if l.keepsFailing() {
			r.pause(l, failingPace)
		}
	}
	r.startReady(l)
	return retryIn
}

func (r *Runner) pause(l *lane, length time.Duration) {
	l.pause(r.clock.Now().Add(length))
	r.clock.AfterFunc(length, func() { r.locked(func() { r.startReady(l) }) })
}

func (r *Runner) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}
