package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Records runs transactions under one policy, and reads proposals as the clock has them.
type Records struct {
	store    *store.Store
	policies *Policies
	edition  store.Edition
	alerts   *Alerts
	clock    clockwork.Clock
	// anyPolicy is set for writes that decide nothing.
	anyPolicy bool
}

// UnderAnyPolicy returns records whose writes go through even if the policy has changed.
func (r Records) UnderAnyPolicy() Records {
	r.anyPolicy = true
	return r
}

// Load returns a proposal, after applying any deadline that has passed.
func (r Records) Load(ctx context.Context, id policy.ID) (store.Proposal, error) {
	p, err := r.store.Proposal(ctx, id)
	if err != nil {
		return p, err
	}
	return r.ApplyClock(ctx, p)
}

// ApplyClock ends a proposal whose deadline has passed, and returns any other as it is.
func (r Records) ApplyClock(ctx context.Context, p store.Proposal) (store.Proposal, error) {
	if !overdue(p, now(r.clock)) {
		return p, nil
	}
	return r.Update(ctx, p.ID, func(*Tx) {})
}

// Update commits what decide does to a proposal, and returns the result. The clock is applied first, so that no
// step can act on a proposal whose time is up.
func (r Records) Update(ctx context.Context, id policy.ID, decide func(*Tx)) (store.Proposal, error) {
	return r.UpdateNeeding(ctx, id, store.Needs{}, decide)
}

// UpdateNeeding is [Records.Update] for a frequent step that reads more than the proposal. The store loads what
// is named in needs for all the operations of a commit at once.
func (r Records) UpdateNeeding(
	ctx context.Context, id policy.ID, needs store.Needs, decide func(*Tx),
) (store.Proposal, error) {
	var result store.Proposal
	scrubbed := map[string]string{}
	needs.Proposals = []policy.ID{id}
	err := r.Write(ctx, needs, func(view *store.View) (store.Change, error) {
		tx := r.begin(view, id)
		tx.scrubbed = scrubbed
		if tx.Err == nil {
			before := tx.Proposal
			decide(tx)
			r.alerts.WarnOfTrouble(tx, before)
			advancePlan(tx)
		}
		result = tx.Proposal
		return tx.Change, tx.Err
	})
	if err != nil {
		return store.Proposal{}, err
	}
	return result, nil
}

// DecisionNeeds names what a step that decides about the proposal will read. The caller has thawed it.
func DecisionNeeds(p store.Proposal) store.Needs {
	return store.Needs{Thawed: &p, Resources: []string{p.Resource}, Repeats: []store.RepeatKey{CooldownKey(p)}}
}

// Transact commits a step that concerns no one proposal.
func (r Records) Transact(ctx context.Context, needs store.Needs, decide func(*Tx)) error {
	return r.Write(ctx, needs, func(view *store.View) (store.Change, error) {
		tx := &Tx{View: view, Now: now(r.clock)}
		decide(tx)
		return tx.Change, tx.Err
	})
}

// Audit commits an entry that belongs to no proposal.
func (r Records) Audit(ctx context.Context, entry store.Entry) error {
	entry.At = now(r.clock)
	return r.Transact(ctx, store.Needs{}, func(tx *Tx) { tx.Change.Entries = []store.Entry{entry} })
}

// BeginNewest begins a transaction on the proposal, or on the last of its successors.
func (r Records) BeginNewest(view *store.View, id policy.ID) *Tx {
	tx := r.begin(view, id)
	for tx.Err == nil && tx.SupersededBy != "" {
		tx = r.begin(view, tx.SupersededBy)
	}
	return tx
}

func (r Records) begin(view *store.View, id policy.ID) *Tx { return r.beginAt(view, now(r.clock), id) }

func (r Records) beginAt(view *store.View, at time.Time, id policy.ID) *Tx {
	tx := OpenTx(view, at, id)
	if tx.Err != nil || !overdue(tx.Proposal, tx.Now) {
		return tx
	}
	before := tx.Proposal
	switch tx.State {
	case store.Executing:
		tx.Apply(lifecycle.TimedOut{})
	case store.Executed, store.Indeterminate:
		tx.Apply(lifecycle.GaveUp{Code: string(TooLate)})
	default:
		tx.Apply(lifecycle.Expired{})
	}
	r.alerts.WarnOfTrouble(tx, before)
	return tx
}

func overdue(p store.Proposal, now time.Time) bool {
	return !p.Done() && (!now.Before(p.DueAt) || lifecycle.ExpiredBy(p, now))
}

// Write runs op only if the policy is still in force, and otherwise returns [ErrStale]. That is checked inside the
// transaction, so once a policy is published, no replica decides anything under an older one.
func (r Records) Write(ctx context.Context, needs store.Needs, op store.Op) error {
	needs.Urgent = isForPerson(ctx)
	for {
		err := r.writeOnce(ctx, needs, op)
		unprepared, again := errors.AsType[*unpreparedError](err)
		if !again {
			return err
		}
		if err := unprepared.prepare(ctx); err != nil {
			return err
		}
	}
}

func (r Records) writeOnce(ctx context.Context, needs store.Needs, op store.Op) error {
	var change store.Change
	err := r.store.Write(ctx, needs, func(view *store.View) (_ store.Change, err error) {
		if view.Edition() != r.edition && !r.anyPolicy {
			return store.Change{}, ErrStale
		}
		change, err = op(view)
		return change, err
	})
	if err == nil { // logged out here, so that a slow log never holds up the writer
		logChange(ctx, r.policies.config.Log, change)
	}
	if !errors.Is(err, ErrStale) {
		return err
	}

	if err := r.policies.CatchUp(ctx); err != nil {
		return err
	}
	if r.policies.Current().Edition == r.edition { // trying again would never end
		return fmt.Errorf("%w: the policy in force is missing from it; if it was restored, restart this replica",
			store.ErrUnavailable)
	}
	return ErrStale
}
