package bot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// recordingGrace is how long after its time-out an attempt's outcome may take to reach the disk.
	recordingGrace = 10 * time.Second
	longestResend  = time.Minute
)

// dispatcher takes approved proposals to their executors.
type dispatcher struct{ *core }

func (d dispatcher) route(job store.Job) outbox.Route {
	route := outbox.Route{Lane: "executor " + string(job.Executor), Width: 1, Handle: d.dispatch}
	if executor := d.Executors[job.Executor]; executor != nil {
		route.Width = executor.Terms().Concurrency
	}
	return route
}

// snapshot returns the task's proposal, reading it only if the outbox had none to hand.
func (c *core) snapshot(ctx context.Context, task *outbox.Task) (store.Proposal, error) {
	if task.Snapshot != nil {
		return *task.Snapshot, nil
	}
	return c.Store.Proposal(ctx, task.Proposal)
}

func (d dispatcher) dispatch(ctx context.Context, task *outbox.Task) error {
	p, err := d.snapshot(ctx, task)
	if err != nil {
		return err
	}
	checks := d.prepare(ctx, p)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	// From here a shutdown waits: walking away from a reservation would leave its outcome unknown.
	steady := context.WithoutCancel(ctx)
	var order *Order
	p, err = d.editNeeding(steady, p.ID, store.Needs{Unsettled: []string{p.Resource}}, func(e *edit) {
		if order = d.reserve(e, checks); e.State != store.Approved {
			e.finish(task.ID)
		}
	})
	switch {
	case err == nil && p.State == store.Approved:
		return outbox.ErrHeld
	case err != nil || order == nil:
		return err
	}

	executor := d.Executors[p.Executor]
	call, cancel := context.WithTimeout(steady, executor.Terms().Timeout)
	defer cancel()
	reply := executor.Execute(call, *order)
	reply.Body = p.Wording.Secrets.Scrubber(checks.intent.Args).JSON(reply.Body)
	d.recordReply(ctx, p, reply)
	return nil
}

// preflight is the slow part of the checks, made just before the reserving transaction.
type preflight struct {
	digest    policy.Digest // of the intent below; empty if that was altered
	intent    policy.Intent
	draft     *policy.Draft
	approvers map[int]authority
}

func (d dispatcher) prepare(ctx context.Context, p store.Proposal) preflight {
	intent, err := p.Thaw()
	if err != nil {
		return preflight{}
	}
	checks := preflight{digest: p.Digest, intent: intent, draft: d.redraft(p, intent)}
	if !p.Done() {
		checks.approvers = d.directory.approvers(ctx, p)
	}
	return checks
}

// reserve makes the last checks and, if they pass, uses up the approval and returns what to send.
func (d dispatcher) reserve(e *edit, checks preflight) *Order {
	if e.State != store.Approved {
		return nil
	}
	_, err := e.Thaw()
	sawAnother := func(approval store.Decision) bool { return approval.Digest != checks.digest }
	if err != nil || e.Digest != checks.digest || slices.ContainsFunc(e.Approvals(), sawAnother) {
		d.revokeAltered(e)
		return nil
	}

	verdict := e.judge(checks.draft, false)
	switch why := d.outdated(e.Proposal, checks.intent); {
	case verdict.Outcome == policy.Deny:
		e.apply(lifecycle.Revoked{Codes: verdict.Codes(), Note: "The policy now denies it. " + verdict.Explain()})
	case why != "":
		d.supersede(e, checks.intent, why)
	case verdict.AsksMoreThan(e.Verdict):
		d.supersede(e, checks.intent, "It now needs more review than it had.")
	case e.pause() != nil:
		e.apply(lifecycle.Held{Held: true})
	case d.authorised(e, checks):
		e.apply(lifecycle.Reserved{Deadline: e.now.Add(d.Executors[e.Executor].Terms().Timeout + recordingGrace)})
		order := &Order{ID: e.ID, Digest: e.Digest, Intent: e.Intent}
		for _, approval := range e.Approvals() {
			order.ApprovedBy = append(order.ApprovedBy, approval.Reviewer.Who)
		}
		return order
	}
	return nil
}

// authorised reports whether the approvers still fill every seat, or the commander could still override it.
// If that is known not to be so, it revokes; if it cannot be known, the edit fails and the proposal stays approved until it can or it expires.
func (d dispatcher) authorised(e *edit, checks preflight) bool {
	var reviewers []policy.Reviewer
	var doubt error
	for _, i := range slices.Sorted(maps.Keys(checks.approvers)) {
		reviewers, doubt = append(reviewers, checks.approvers[i].Reviewer), errors.Join(doubt, checks.approvers[i].doubt)
	}
	switch {
	case !e.Overridden() && d.cards.Panel(e.Proposal, checks.intent.OnBehalfOf).Satisfied(reviewers):
		return true
	case e.Overridden() && len(reviewers) == 1 && checks.draft.CheckOverride(reviewers[0], e.now) == nil:
		return true
	case doubt != nil:
		e.err = doubt
	default:
		e.apply(lifecycle.Revoked{Codes: []string{string(policy.NoAuthority)}, Note: "An approver no longer held the authority when it was about to run."})
	}
	return false
}

// recordReply keeps trying while the store is away, since the reply exists nowhere else. If the process
// stops first, the sweep will call the outcome unknown.
func (d dispatcher) recordReply(ctx context.Context, reserved store.Proposal, reply Response) {
	attempt := len(reserved.Attempts)
	pause := max(reply.RetryAfter, min(time.Second<<min(attempt-1, 16), longestResend))
	answer := func(e *edit) {
		// An earlier try may have committed after all.
		if len(e.Attempts) != attempt || (e.State != store.Executing && e.State != store.Indeterminate) {
			return
		}
		wasExecuting := e.State == store.Executing
		e.apply(lifecycle.Answered{Outcome: reply.Outcome, Detail: reply.Detail, Result: reply.Body, RetryAt: e.now.Add(pause)})
		if wasExecuting {
			d.warnIfUnknown(e)
		}
	}

	retry := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: recordingGrace}
	for {
		_, err := d.edit(context.WithoutCancel(ctx), reserved.ID, answer)
		if err == nil {
			return
		}
		d.Log.Error("cannot record an executor's reply", "proposal", reserved.ID, "outcome", reply.Outcome, "error", err)
		select {
		case <-d.Clock.After(retry.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}
