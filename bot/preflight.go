package bot

import (
	"bytes"
	"context"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// preflightLife is how long the checks before a reservation hold. A replica that was frozen makes them again.
const preflightLife = 30 * time.Second

// preflight is the slow part of the checks, made just before the reserving transaction.
type preflight struct {
	proposal store.Proposal
	digest   policy.Digest // of the intent; empty if that was altered
	intent   policy.Intent
	fresh    policy.Intent // the same, with the facts as they are now
	// factsChanged is set if those two differ.
	factsChanged bool
	draft        *policy.Draft // of fresh
	judgement    *judgement
	approvals    []store.Decision
	approvers    map[int]authority // who gave them
	// locks is how many proposals had had the resource's turn before the facts were read.
	locks int
	// unread is why the facts, or the turn, could not be had. overwrites is why an undo must not run.
	unread, overwrites error
	madeAt             time.Time

	// waitingSince is when the call first had to wait for another on its resource, if it has.
	waitingSince time.Time
	// successor is prepared only once the reservation has asked for one.
	successor *successor
}

// preflight fails only if ctx ends.
func (c *core) preflight(ctx context.Context, p store.Proposal) (*preflight, error) {
	checks := &preflight{proposal: p}
	var altered error
	if err := c.computeOn(ctx, p, func() { checks.intent, altered = p.Thaw() }); err != nil || altered != nil {
		return checks, err
	}
	checks.digest, checks.fresh, checks.approvals = p.Digest, checks.intent, p.Approvals()

	var err error
	if checks.draft, err = c.redraft(ctx, p, checks.intent); err != nil {
		return nil, err
	}
	if !p.Done() {
		checks.unread = c.readTarget(ctx, checks)
		checks.approvers = c.directory.approvers(ctx, p)
	}
	checks.madeAt = c.now()

	if checks.factsChanged = !bytes.Equal(checks.fresh.Facts, checks.intent.Facts); checks.factsChanged {
		if checks.draft, err = c.redraft(ctx, p, checks.fresh); err != nil {
			return nil, err
		}
	}
	checks.judgement, err = c.reevaluate(ctx, p, checks.draft)
	return checks, err
}

// readTarget reads the facts, unless another call on the resource may be changing them.
func (c *core) readTarget(ctx context.Context, checks *preflight) (err error) {
	p := checks.proposal
	if p.Plan.Exclusive && !p.HoldsLock {
		resource, err := c.Store.Resource(ctx, p.Resource)
		if err != nil {
			return err
		}
		if resource.LockedBy != "" {
			return &busyError{resource.LockedBy}
		}
		checks.locks = resource.Locks
	}
	if checks.fresh, err = c.refreshed(ctx, checks.draft, checks.intent); err != nil || p.Undoes == "" {
		return err
	}
	checks.overwrites, err = c.checkUndo(ctx, p.Undoes)
	return err
}

// supersede replaces the proposal by itself, with the facts as they are now.
func (c *core) supersede(e *edit, checks *preflight, why string) {
	if checks.successor != nil {
		checks.successor.supersede(e, why)
		return
	}
	e.prepareFirst(func(ctx context.Context) (err error) {
		checks.successor, err = c.redrafted(ctx, checks.proposal, checks.fresh)
		return err
	})
}
