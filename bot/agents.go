package bot

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Agents is the agents' side of the gate. An agent only ever sees its own proposals.
type Agents struct {
	core     *core
	limiters map[policy.AgentName]*rate.Limiter
	waiters  *waiters
}

func newAgents(c *core) *Agents {
	a := &Agents{core: c, limiters: map[policy.AgentName]*rate.Limiter{}, waiters: newWaiters(c)}
	for agent, perSecond := range c.Rates {
		a.limiters[agent] = rate.NewLimiter(rate.Limit(perSecond), perSecond)
	}
	return a
}

// Offers lists what the agent may propose.
func (a *Agents) Offers(agent policy.AgentName) []policy.Offer { return a.core.Policy.Offers(agent) }

// Get returns one of the agent's proposals, or ErrNotFound.
func (a *Agents) Get(ctx context.Context, agent policy.AgentName, id policy.ID) (Report, error) {
	p, err := a.own(ctx, agent, id)
	if err != nil {
		return Report{}, err
	}
	return a.core.report(p), nil
}

func (a *Agents) own(ctx context.Context, agent policy.AgentName, id policy.ID) (store.Proposal, error) {
	p, err := a.core.load(ctx, id)
	if err == nil && p.Agent != agent {
		return store.Proposal{}, ErrNotFound
	}
	return p, err
}

// List returns the agent's proposals from the newest back, starting below the Seq before unless that is
// zero. It also returns where the next page starts, or zero after the last.
func (a *Agents) List(ctx context.Context, agent policy.AgentName, before int64, limit int) (reports []Report, next int64, err error) {
	page, err := a.core.Store.Newest(ctx, store.Filter{Agent: agent}, before, limit+1)
	if err != nil {
		return nil, 0, err
	}
	if len(page) > limit {
		page, next = page[:limit], page[limit-1].Seq
	}
	for _, p := range page {
		if p, err = a.core.current(ctx, p); err != nil {
			return nil, 0, err
		}
		reports = append(reports, a.core.report(p))
	}
	return reports, next, nil
}

// Wait returns the proposal, or its newest successor, once that is done or the agent's to claim, or
// the patience has run out.
func (a *Agents) Wait(ctx context.Context, agent policy.AgentName, id policy.ID, patience time.Duration) (Report, error) {
	c := a.core
	deadline := c.Clock.Now().Add(patience)
	for {
		done, stop := a.waiters.watch(id) // before reading, so that no change falls in between
		p, err := a.own(ctx, agent, id)
		if err == nil && !p.Done() && !p.Claimable() {
			err = a.waiters.sleep(ctx, done, min(c.Clock.Until(deadline), c.Clock.Until(p.DueAt)))
		}
		stop()
		switch {
		case err != nil:
			return Report{}, err
		case p.SupersededBy != "":
			id = p.SupersededBy
		case p.Done() || p.Claimable():
			return c.report(p), nil
		case !c.Clock.Now().Before(deadline) || a.waiters.closing():
			return a.Get(ctx, agent, id)
		}
	}
}

// ConflictError means that the proposal, as it stands, does not allow what was asked.
type ConflictError struct{ Why string }

func (e *ConflictError) Error() string { return e.Why }

// Withdraw takes back a proposal that is not yet reserved, along with whatever has superseded it.
// Withdrawing twice is no error.
func (a *Agents) Withdraw(ctx context.Context, agent policy.AgentName, id policy.ID) (Report, error) {
	p, err := a.core.edit(ctx, id, func(e *edit) {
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
	return a.core.report(p), nil
}
