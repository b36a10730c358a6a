// Package reservation makes the last checks before a call, and uses up its approval. A dispatch and an agent's
// claim both go through it.
//
// [Checker.Preflight] does the slow part, outside any transaction. [Preflight.Reserve] then checks under the
// writer's lock that all of it still holds.
package reservation

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// preflightLife is how long the checks before a reservation hold. A replica that was frozen makes them again.
const preflightLife = 30 * time.Second

// Checker makes preflights.
type Checker struct {
	Store *store.Store
	CPU   *engine.CPU
}

// Preflight is what was found out about a proposal just before its reservation.
type Preflight struct {
	// Intent is the stored one. Draft is made from it, with the facts as they are now.
	Intent policy.Intent
	Draft  *policy.Draft
	// WaitingSince is when the call first had to wait for another on its resource, if it has.
	WaitingSince time.Time

	snap      *engine.Snapshot
	proposal  store.Proposal
	madeAt    time.Time
	digest    policy.Digest // of the intent; empty if that was altered
	judgement *engine.Judgement
	approvals []store.Decision
	approvers engine.Approvers

	fresh        policy.Intent // with the facts as they are now
	changedFacts []string
	// locks is how many proposals had held the resource's lock before the facts were read.
	locks int
	// unread is why the facts could not be read.
	unread error
	// overwrites is why an undo must not run.
	overwrites error

	// successor is prepared only once the reservation has asked for one.
	successor *engine.Successor
}

// Preflight reads the facts, looks up the approvers and runs the rules. It fails only if ctx ends, or if the
// marks cannot be read.
func (c Checker) Preflight(ctx context.Context, snap *engine.Snapshot, p store.Proposal) (*Preflight, error) {
	f := &Preflight{snap: snap, proposal: p}
	var altered error
	err := c.CPU.RunBySize(ctx, p, func() { f.Intent, altered = p.Thaw() })
	if err != nil || altered != nil {
		return f, err
	}
	f.digest = p.Digest
	f.fresh = f.Intent
	f.approvals = p.Approvals()

	if f.Draft, err = snap.Drafter.Redraft(ctx, p, f.Intent); err != nil {
		return nil, err
	}
	if !p.Done() {
		f.unread = c.readTarget(ctx, f)
		f.approvers = snap.Directory.Approvers(ctx, p)
	}
	f.madeAt = snap.Now()

	if !bytes.Equal(f.fresh.Facts, f.Intent.Facts) {
		if f.Draft, err = snap.Drafter.Redraft(ctx, p, f.fresh); err != nil {
			return nil, err
		}
		f.changedFacts = f.Draft.ChangedFacts(f.Intent.Facts)
	}
	f.judgement, err = snap.Drafter.Reevaluate(ctx, p, f.Draft)
	return f, err
}

// FactsUnread reports whether the target failed to give the facts. Waiting for another call does not count.
func (f *Preflight) FactsUnread() bool {
	_, busy := errors.AsType[*BusyError](f.unread)
	return f.unread != nil && !busy
}

// readTarget reads the facts, unless another call on the resource may be changing them.
func (c Checker) readTarget(ctx context.Context, f *Preflight) (err error) {
	p := f.proposal
	if p.Plan.Exclusive && !p.HoldsLock {
		resource, err := c.Store.Resource(ctx, p.Resource)
		if err != nil {
			return err
		}
		if resource.LockedBy != "" {
			return &BusyError{resource.LockedBy}
		}
		f.locks = resource.Locks
	}
	f.fresh, err = f.snap.Drafter.Refresh(ctx, f.Draft, f.Intent)
	if err != nil || p.Undoes == "" {
		return err
	}

	// An undo must not overwrite a later change.
	original, err := c.Store.Proposal(ctx, p.Undoes)
	if err != nil {
		return err
	}
	reversal, err := f.snap.Drafter.Reversal(ctx, original)
	f.overwrites = reversal.Unsafe
	return err
}
