package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// clickReadTimeout bounds the reading of facts for a click, whose answer cannot wait.
const clickReadTimeout = 1500 * time.Millisecond

const unsafeUndo policy.Ground = "unsafe_undo"

// reversal is what would undo a proposal, as its target stands now.
type reversal struct {
	action policy.ActionName
	args   jsontext.Value
	// unsafe is why it must not be undone.
	unsafe error
}

// reversalOf reads the target afresh. The error means that it could not be.
func (c *core) reversalOf(ctx context.Context, p store.Proposal) (r reversal, err error) {
	intent, err := p.Thaw()
	if err != nil {
		return reversal{unsafe: err}, nil
	}
	draft, err := c.redraft(ctx, p, intent)
	if err != nil {
		return r, err
	}
	current, err := c.readFacts(ctx, draft)
	if err == nil {
		r.action, r.args, r.unsafe = draft.Undo(acceptedResult(p, intent), current)
	}
	return r, err
}

// checkUndo is the check at an undo's dispatch: whether it would overwrite a later change.
func (c *core) checkUndo(ctx context.Context, original policy.ID) (unsafe, unread error) {
	p, err := c.Store.Proposal(ctx, original)
	if err != nil {
		return nil, err
	}
	r, err := c.reversalOf(ctx, p)
	return r.unsafe, err
}

// undo proposes the reversal of a finished action. Whoever asks is its maker, and it is always reviewed.
func (c *core) undo(ctx context.Context, who person, p store.Proposal) step {
	refusal := c.checkAnswerable(p, who)
	if refusal == nil {
		refusal = checkUndoable(p, c.now())
	}
	var undo *candidate
	if refusal == nil {
		undo, refusal = c.draftUndo(ctx, who, p)
	}
	return func(e *edit) (Answer, *policy.Refusal) {
		if refusal := cmp.Or(refusal, checkUndoable(e.Proposal, e.now)); refusal != nil {
			return Answer{}, refusal
		}
		next := undo.begin(e.view, e.now)
		verdict := next.judgeNew(undo, policy.Situation{})
		switch {
		case !undo.preparedFor(next, verdict):
			e.err = next.err
			return Answer{}, nil
		case verdict.Outcome == policy.Deny:
			return Answer{}, policy.Refuse(notApplicable, "The undo would be denied. %s", verdict.Explain())
		case !undo.readable:
			return Answer{}, policy.Refuse(notApplicable, "The undo is too large for a reviewer to be given whole.")
		}
		undo.admit(next, verdict)
		e.apply(lifecycle.UndoProposed{Decision: who.decision("", "", e), Undo: next.ID})
		e.change, e.err = e.change.And(next.change), errors.Join(e.err, next.err)
		checkers := policy.DescribeSeats(next.Verdict.Seats)
		if !next.Verdict.SelfReview {
			checkers += ", other than you"
		}
		return Answer{Kind: Reply, Text: fmt.Sprintf("The undo is proposal %s. Nothing changes until it is approved by %s.", next.ID, checkers)}, nil
	}
}

func checkUndoable(p store.Proposal, now time.Time) *policy.Refusal {
	switch {
	case lifecycle.HasUndo(p):
		return policy.Refuse(tooLate, "It already has an undo: proposal %s.", p.UndoneBy)
	case !lifecycle.UndoableAt(p, now):
		return policy.Refuse(tooLate, "This cannot be undone, or no longer. Have the change proposed anew instead.")
	default:
		return nil
	}
}

// tellUndone passes the end of an undo on to the proposal that it was for, whose card must show it.
func (e *edit) tellUndone() {
	original := &edit{view: e.view, now: e.now}
	original.Proposal, original.err = e.view.Proposal(e.Undoes)
	original.apply(lifecycle.UndoEnded{Undo: e.ID, State: e.State})
	e.change, e.err = e.change.And(original.change), errors.Join(e.err, original.err)
}

func (c *core) draftUndo(ctx context.Context, who person, p store.Proposal) (*candidate, *policy.Refusal) {
	reading, cancel := context.WithTimeout(ctx, clickReadTimeout)
	defer cancel()
	r, err := c.reversalOf(reading, p)
	if err != nil {
		return nil, policy.Refuse(lookupFailed, "The target could not be read (%v), so nothing was proposed. Try again in a moment.", err)
	}
	var draft *policy.Draft
	if err = r.unsafe; err == nil {
		draft, err = c.draft(reading, policy.Request{ID: policy.NewID(), Agent: policy.UndoAgent, Action: r.action, Args: r.args, OnBehalfOf: who.Who})
	}
	if err != nil {
		return nil, policy.Refuse(unsafeUndo, "It is not undone: %v. Nothing was overwritten.", err)
	}
	undo, err := c.newCandidate(ctx, draft, store.Terms{ExpiresAt: c.now().Add(draft.Lifetime), Undoes: p.ID}, policy.Situation{History: policy.History{Idle: policy.Never}})
	if err != nil {
		return nil, policy.Refuse(lookupFailed, "The undo could not be checked just now, so nothing was proposed. Try again in a moment.")
	}
	return undo, nil
}
