//go:build linux

package faultrun

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	// callTimeout is the executor's `timeout`. A reservation lasts ten seconds longer.
	callTimeout     = time.Second
	reservationLife = callTimeout + 10*time.Second
	// aimFor is how long the run tries to stop a replica between a reservation and its call.
	aimFor = 10 * time.Second
	// sweptWithin is how long after its deadline a reservation may take to become an outcome that can be settled.
	sweptWithin = 5 * time.Second
	// catchUp is how long a replica is left alone after SIGCONT, to record what it did late.
	catchUp = 2 * time.Second
)

// freeze stops the process, and returns the function that lets it go on.
func (p *process) freeze() (thaw func()) {
	p.freezes.Add(1)
	_ = p.Signal(syscall.SIGSTOP) // it may just have been killed
	return func() {
		_ = p.Signal(syscall.SIGCONT)
		p.freezes.Add(1)
	}
}

// stall is a short SIGSTOP, at any point of a request.
func (r *run) stall(first int) injection {
	return func(ctx context.Context, hold func()) bool {
		p := r.replicas.victim(ctx, first)
		if p == nil {
			return false
		}
		defer p.freeze()()
		hold()
		return p.inFlight.Load() > 0
	}
}

// reservation is an approval that is used up, and whose call the executor has not seen.
type reservation struct {
	proposal string
	deadline time.Time
}

// freezePastDeadline stops a replica as one of its reservations commits, and keeps it stopped past the deadline.
// If there is another replica, an owner settles the outcome meanwhile.
func (r *run) freezePastDeadline(replica *replica) injection {
	return func(ctx context.Context, _ func()) bool {
		defer r.spare(ctx, replica)()
		p := replica.serving.Load()
		if p == nil {
			return false
		}
		caught, thaw := r.catchReservations(ctx, p)
		if len(caught) == 0 {
			return false
		}
		defer pause(ctx, catchUp)
		defer thaw()
		replica.serving.CompareAndSwap(p, nil) // as a load balancer would notice
		defer replica.serving.CompareAndSwap(nil, p)

		for _, held := range caught {
			r.count("executor: calls held back by SIGSTOP until past their deadline")
			pause(ctx, time.Until(held.deadline)+100*time.Millisecond)
		}
		if len(r.replicas) > 1 {
			r.settleAll(ctx, caught)
		}
		return true
	}
}

// catchReservations stops the process again and again, until that holds back a call. It then leaves it stopped.
func (r *run) catchReservations(ctx context.Context, p *process) (caught []reservation, thaw func()) {
	await(ctx, aimFor, func() bool {
		pause(ctx, rand.N(20*time.Millisecond))
		thaw = p.freeze()
		caught = r.unsent(ctx)
		if len(caught) > 0 && pause(ctx, 300*time.Millisecond) { // those of the other replicas leave meanwhile
			caught = slices.DeleteFunc(caught, func(held reservation) bool { return r.target.wasCalled(held.proposal) })
		}
		if len(caught) == 0 {
			thaw()
		}
		return len(caught) > 0
	})
	return caught, thaw
}

// unsent returns the reservations of the last moments whose calls have not arrived.
func (r *run) unsent(ctx context.Context) (found []reservation) {
	const query = `SELECT id, due_at FROM proposals WHERE due_at > %d AND state = 'executing' AND action NOT LIKE '%%.claimed'`
	recent := time.Now().Add(reservationLife - 200*time.Millisecond)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// If the database is away, nothing is found.
	_ = eachRow(ctx, r.database, fmt.Sprintf(query, recent.UnixMicro()), func(row *sql.Rows) error {
		var id string
		var deadline int64
		err := row.Scan(&id, &deadline)
		if err == nil && !r.target.wasCalled(id) {
			found = append(found, reservation{id, time.UnixMicro(deadline)})
		}
		return err
	})
	return found
}

// settleAll is an owner who finds no trace of the calls at the target, and says that they did not happen.
func (r *run) settleAll(ctx context.Context, open []reservation) {
	await(ctx, sweptWithin, func() bool {
		open = slices.DeleteFunc(open, func(held reservation) bool {
			return r.target.wasCalled(held.proposal) || r.settleAsFailed(ctx, held.proposal)
		})
		return len(open) == 0 || !pause(ctx, 200*time.Millisecond)
	})
}

func (r *run) settleAsFailed(ctx context.Context, id string) bool {
	p := r.replicas.any(ctx)
	if p == nil {
		return false
	}
	r.settlements.Store(id, true)
	answer, _ := r.postAsSlack(ctx, p, url.Values{
		"command": {"/countersign"}, "text": {"settle " + id + " failed"},
		"user_id": {ann.slackID()}, "team_id": {slacktest.TeamID},
	})
	settled := strings.Contains(answer, "on record as failed")
	if settled {
		r.count("states: settled as failed while their replica was stopped")
	}
	return settled
}

// settled reports whether the run's owner has tried to settle the proposal.
func (r *run) settled(id string) bool {
	_, tried := r.settlements.Load(id)
	return tried
}

// attemptOf returns the attempt that a call was made under: the last one before it.
func attemptOf(c *call, p client.Proposal) (client.Attempt, bool) {
	for _, attempt := range slices.Backward(p.Attempts) {
		if !attempt.At.After(c.at) {
			return attempt, true
		}
	}
	return client.Attempt{}, false
}

// checkCalls requires a reservation for each call. A replica can be stopped between its last look at the clock
// and the call, so one may still start late; but then the record must not say that nothing happened.
func (r *run) checkCalls(j *job, p client.Proposal) {
	for _, c := range j.callsOf(p.ID) {
		attempt, reserved := attemptOf(c, p)
		switch {
		case !reserved && r.losses.rolledBack(p.ID):
			r.count("lost by a failover: attempts")
		case !reserved:
			r.breach(unrecordedCall, "at %s, before any attempt: %s", c.at, describe(p))
		case j.manner == claimed || c.at.Sub(attempt.At) <= reservationLife:
		case !c.landed || mayHaveRun(p.State) || r.lateReplyRecorded(p):
			r.count("executor: calls that started late, and are on record")
		default:
			r.breach(unrecordedCall, "at %s, past its deadline: %s", c.at, describe(p))
		}
	}
}

func mayHaveRun(state client.State) bool {
	return state == client.Executed || state == client.Verified || state == client.Indeterminate
}

// lateReplyRecorded reports whether a reply that came after the proposal was settled is in the audit trail,
// and its owners were told.
func (r *run) lateReplyRecorded(p client.Proposal) bool {
	const query = `SELECT count(*) FROM audit_entries WHERE entry LIKE '%%%s%%' AND entry LIKE '%%"late"%%'`
	return r.settled(p.ID) && r.database.Count(r, fmt.Sprintf(query, p.ID)) > 0 && r.chat.hasNotice("came late", p.ID)
}
