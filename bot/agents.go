package bot

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/bot/aside"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Agents is the agents' side of the gate. An agent only ever sees its own proposals.
type Agents struct {
	snapshots *snapshots
	limiters  map[policy.AgentName]*rate.Limiter
	waiters   *waiters
}

func newAgents(s *snapshots) *Agents {
	a := &Agents{snapshots: s, limiters: map[policy.AgentName]*rate.Limiter{}, waiters: newWaiters(s.config.Store, s.config.Clock)}
	for agent, perSecond := range s.config.Rates {
		a.limiters[agent] = rate.NewLimiter(rate.Limit(perSecond), perSecond)
	}
	return a
}

// Offers lists what the agent may propose.
func (a *Agents) Offers(agent policy.AgentName) []policy.Offer {
	return a.snapshots.current().Policy.Offers(agent)
}

// Get returns one of the agent's proposals, or ErrNotFound.
func (a *Agents) Get(ctx context.Context, agent policy.AgentName, id policy.ID) (Report, error) {
	p, err := a.own(ctx, agent, id)
	if err != nil {
		return Report{}, err
	}
	return a.snapshots.current().reportOn(ctx, p)
}

func (a *Agents) own(ctx context.Context, agent policy.AgentName, id policy.ID) (store.Proposal, error) {
	p, err := under(a.snapshots, func(c *core) (store.Proposal, error) { return c.load(ctx, id) })
	if err == nil && p.Agent != agent {
		return store.Proposal{}, ErrNotFound
	}
	return p, err
}

// List returns the agent's proposals from the newest back, starting below the Seq before unless that is
// zero. It also returns where the next page starts, or zero after the last. Large proposals make a page short.
func (a *Agents) List(ctx context.Context, agent policy.AgentName, before int64, limit int) (reports []Report, next int64, err error) {
	page, err := a.snapshots.config.Store.NewestPage(ctx, store.Filter{Agent: agent}, before, limit)
	if err != nil {
		return nil, 0, err
	}
	if page.More {
		next = page.Proposals[len(page.Proposals)-1].Seq
	}
	for _, p := range page.Proposals {
		p, err := under(a.snapshots, func(c *core) (store.Proposal, error) { return c.current(ctx, p) })
		if err != nil {
			return nil, 0, err
		}
		reports = append(reports, a.snapshots.current().report(p))
	}
	return reports, next, nil
}

// Turn spaces out the readings of a wait, since a proposal can be large and many waits can end at once.
type Turn interface {
	Begin(context.Context) error
	End()
}

// Wait returns the proposal, or its newest successor, once that is ready or the patience has run out. It reads
// only in its turn, and leaves the last turn for the caller to end.
func (a *Agents) Wait(ctx context.Context, agent policy.AgentName, id policy.ID, patience time.Duration, turn Turn) (report *Report, err error) {
	clock := a.snapshots.config.Clock
	deadline := clock.Now().Add(patience)
	for report == nil && err == nil {
		if err := turn.Begin(ctx); err != nil {
			return nil, err
		}
		done, stop := a.waiters.watch(id) // before reading, so that no change falls in between
		var nap time.Duration
		aside.Run(func() {
			var p store.Proposal
			switch p, err = a.own(ctx, agent, id); {
			case err != nil:
			case p.SupersededBy != "":
				id = p.SupersededBy
			case lifecycle.Ready(p) || !clock.Now().Before(deadline) || a.waiters.closing():
				report = new(Report)
				*report, err = a.snapshots.current().reportOn(ctx, p)
			default:
				nap = min(clock.Until(deadline), clock.Until(p.DueAt))
			}
		})
		if report == nil {
			turn.End()
		}
		if nap > 0 {
			err = a.waiters.sleep(ctx, done, nap)
		}
		stop()
	}
	return report, err
}

// edit is for a decision that does not use the policy, and so can be made again as it is.
func (a *Agents) edit(ctx context.Context, id policy.ID, decide func(*edit)) (store.Proposal, error) {
	return under(a.snapshots, func(c *core) (store.Proposal, error) { return c.edit(ctx, id, decide) })
}

// Receive notes that the agent has a finished proposal's outcome. See [Submission.UntilReceived].
func (a *Agents) Receive(ctx context.Context, agent policy.AgentName, id policy.ID) (Report, error) {
	p, err := a.edit(ctx, id, func(e *edit) {
		switch {
		case e.Agent != agent:
			e.err = ErrNotFound
		case !e.Done():
			e.err = &ConflictError{"it has no outcome yet; wait for it"}
		case !e.Received:
			e.apply(lifecycle.Received{})
		}
	})
	if err != nil {
		return Report{}, err
	}
	return a.snapshots.current().reportOn(ctx, p)
}

// ConflictError means that the proposal, as it stands, does not allow what was asked.
type ConflictError struct{ Why string }

func (e *ConflictError) Error() string { return e.Why }

// Withdraw takes back a proposal that is not yet reserved, along with whatever has superseded it.
// Withdrawing twice is no error.
func (a *Agents) Withdraw(ctx context.Context, agent policy.AgentName, id policy.ID) (Report, error) {
	p, err := a.edit(ctx, id, func(e *edit) {
		if e.Agent != agent {
			e.err = ErrNotFound
		} else if lifecycle.Allows(e.State, store.Withdrawn) {
			e.apply(lifecycle.Withdrawn{})
		}
	})
	switch {
	case err != nil:
		return Report{}, err
	case p.SupersededBy != "":
		return a.Withdraw(ctx, agent, p.SupersededBy)
	case p.State != store.Withdrawn:
		return Report{}, &ConflictError{fmt.Sprintf("it is too late, since the proposal is already %s", p.State)}
	}
	return a.snapshots.current().reportOn(ctx, p)
}
