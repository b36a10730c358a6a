package review

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const unsafeUndo policy.Ground = "unsafe_undo"

// undo proposes the reversal of a finished action. Whoever asks is its maker, and it is always reviewed.
func undo(ctx context.Context, snap *engine.Snapshot, who engine.Person, p store.Proposal) step {
	candidate, refusal := draftUndo(ctx, snap, who, p)
	return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		if refusal := cmp.Or(refusal, checkUndoable(tx.Proposal, tx.Now)); refusal != nil {
			return bot.Answer{}, refusal
		}
		next := candidate.Begin(tx.View, tx.Now)
		verdict := candidate.JudgeNew(next, policy.Situation{})
		switch {
		case !candidate.PreparedFor(next, verdict):
			tx.Fail(next.Err)
			return bot.Answer{}, nil
		case verdict.Outcome == policy.Deny:
			return refuse(engine.NotApplicable, "The undo would be denied. %s", verdict.Explain())
		case !candidate.Readable:
			return refuse(engine.NotApplicable, "The undo is too large for a reviewer to be given whole.")
		}
		candidate.Admit(next, verdict)
		tx.Apply(lifecycle.UndoProposed{Decision: who.Decision("", "", tx), Undo: next.ID})
		tx.Merge(next)

		checkers := policy.DescribeSeats(next.Verdict.Seats)
		if !next.Verdict.SelfReview {
			checkers += ", other than you"
		}
		return created(next.ID, "The undo is proposal %s. Nothing changes until it is approved by %s.",
			next.ID, checkers), nil
	}
}

func checkUndoable(p store.Proposal, now time.Time) *policy.Refusal {
	switch {
	case lifecycle.HasUndo(p):
		return policy.Refuse(engine.TooLate, "It already has an undo: proposal %s.", p.UndoneBy)
	case !lifecycle.UndoableAt(p, now):
		return policy.Refuse(engine.TooLate,
			"This cannot be undone, or no longer. Have the change proposed anew instead.")
	default:
		return nil
	}
}

func draftUndo(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, p store.Proposal,
) (*engine.Candidate, *policy.Refusal) {
	if refusal := cmp.Or(snap.Access.CheckResponsible(who, p), checkUndoable(p, snap.Now())); refusal != nil {
		return nil, refusal
	}
	unsafe := func(why error) *policy.Refusal {
		return policy.Refuse(unsafeUndo, "It cannot be undone, because %v. Nothing was overwritten.", why)
	}

	reading, cancel := context.WithTimeout(ctx, clickReadTimeout)
	defer cancel()
	reversal, err := snap.Drafter.Reversal(reading, p)
	if err != nil {
		return nil, policy.Refuse(engine.LookupFailed,
			"The target could not be read (%v), so nothing was proposed. Try again in a moment.", err)
	}
	if reversal.Unsafe != nil {
		return nil, unsafe(reversal.Unsafe)
	}
	draft, err := snap.Drafter.Draft(reading, policy.Request{
		ID: policy.NewID(), Agent: policy.UndoAgent, Action: reversal.Action, Args: reversal.Args, OnBehalfOf: who.Who,
		Binding: policy.Binding{Subject: reversal.Subject},
	})
	if err != nil {
		return nil, unsafe(err)
	}

	terms := store.Terms{ExpiresAt: snap.Now().Add(draft.Lifetime), Undoes: p.ID}
	situation := policy.Situation{History: policy.History{Idle: policy.Never}}
	candidate, err := snap.Admission.NewCandidate(ctx, draft, terms, situation)
	if err != nil {
		return nil, policy.Refuse(engine.LookupFailed,
			"The undo could not be checked just now, so nothing was proposed. Try again in a moment.")
	}
	return candidate, nil
}
