package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/store"
)

const (
	longestRetryWait = time.Minute
	lateReplyTitle   = "An executor's reply came late"
)

// record keeps trying while the store is away, since the reply exists nowhere else. If the process stops first,
// the sweep will call the outcome unknown.
func (d *Dispatcher) record(ctx context.Context, snap *engine.Snapshot, reserved store.Proposal, r reply) {
	needs := store.Needs{Resources: []string{reserved.Resource}}
	retry := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: recordingGrace}
	for {
		err := d.policies.RecordEffect(ctx, reserved.ID, needs, func(tx *engine.Tx) { r.apply(snap, tx, reserved) })
		if errors.Is(err, store.ErrNotFound) {
			err = r.recordOrphaned(ctx, snap, reserved)
		}
		if err == nil {
			return
		}
		d.log.Error("cannot record an executor's reply", "proposal", reserved.ID, "outcome", r.Outcome, "error", err)
		select {
		case <-d.clock.After(retry.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// apply ends the last attempt of the reserved proposal, whatever has become of the proposal since.
func (r reply) apply(snap *engine.Snapshot, tx *engine.Tx, reserved store.Proposal) {
	attempt := len(reserved.Attempts) - 1
	wait := max(r.RetryAfter, min(time.Second<<min(attempt, 16), longestRetryWait))
	answered := lifecycle.Answered{
		Outcome: r.Outcome, Detail: r.Detail, Result: r.Body, Masks: r.masks, RetryAt: tx.Now.Add(wait),
	}
	switch {
	case attempt >= len(tx.Attempts) || !tx.Attempts[attempt].StartedAt.Equal(reserved.Attempts[attempt].StartedAt):
		attempt = -1 // the database has lost the reservation
	case tx.Attempts[attempt].Outcome == r.Outcome && tx.Attempts[attempt].Detail == r.Detail:
		return // an earlier try committed after all
	case tx.State == store.Executing && attempt == len(tx.Attempts)-1:
		tx.Apply(answered)
		return
	}

	was := tx.State
	tx.Apply(lifecycle.AnsweredLate{Answered: answered, Attempt: attempt})
	snap.Alerts.Raise(tx, lateReplyTitle, fmt.Sprintf(
		"%s The proposal was %s by then, and is now %s. If someone has done the same since, check the target.",
		r.describe(reserved), was, tx.State))
}

// recordOrphaned is for a proposal that the database has lost.
func (r reply) recordOrphaned(ctx context.Context, snap *engine.Snapshot, reserved store.Proposal) error {
	entry := store.Entry{
		Event: store.EventOrphanedReply, Digest: reserved.Digest, Agent: reserved.Agent, Action: reserved.Action,
		Codes: []string{string(r.Outcome), string(reserved.ID)},
	}
	notice := store.Notice{
		Title: lateReplyTitle,
		Text: r.describe(reserved) +
			" The database has lost its proposal, so no limit counts it, and a repeat would run again.",
	}
	groups := append(reserved.Audience(), snap.Policy.Oversight)
	change := snap.Alerts.Announce(entry, notice, snap.Policy.Destinations(groups...))
	records := snap.Records.UnderAnyPolicy()
	return records.Transact(context.WithoutCancel(ctx), store.Needs{}, func(tx *engine.Tx) { tx.Add(change) })
}

func (r reply) describe(reserved store.Proposal) string {
	var finding string
	switch r.Outcome {
	case store.Accepted:
		finding = "ran"
	case store.Unknown:
		finding = "may have run"
	case store.Declined, store.NotSent:
		finding = "did not run"
	}
	return fmt.Sprintf("A call of %s by %s (%s) %s: %s.",
		reserved.Action, reserved.Agent, reserved.ID, finding, r.Detail)
}
