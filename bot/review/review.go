// Package review does what people ask by a button or a slash command: approve, reject, edit, escalate, undo,
// settle, revoke, override and pause. Start at [Handler.Click] or [Handler.Command].
package review

import (
	"context"
	"log/slog"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Handler answers people. What it changes, or its refusal, is on disk before it answers.
type Handler struct {
	Policies *engine.Policies
	Store    *store.Store
	Log      *slog.Logger
	// OfferSignIn answers the command that asks for a link to the console.
	OfferSignIn func(context.Context, *engine.Snapshot, bot.Command) (bot.Answer, error)
}

const unconfirmed = "Countersign could not confirm that this went through. Check whether it did, and if not, try again."

// answer runs what a person asked for, within the time that platforms allow.
func (h *Handler) answer(
	ctx context.Context, by policy.Account, run func(context.Context, *engine.Snapshot) (bot.Answer, error),
) bot.Answer {
	ctx, cancel := context.WithTimeout(engine.ForPerson(ctx), bot.AnswerWithin)
	defer cancel()
	answer, err := engine.Under(h.Policies, func(snap *engine.Snapshot) (bot.Answer, error) { return run(ctx, snap) })
	if err != nil {
		h.Log.Error("a person could not be answered", "account", by.String(), "error", err)
		return bot.Answer{Kind: bot.Refused, Text: unconfirmed}
	}
	return answer
}

// step is what a person asks to have done to a proposal. A refusal keeps the events applied before it.
type step func(*engine.Tx) (bot.Answer, *policy.Refusal)

// commit commits a step, or the record of its refusal, and returns the answer for the person.
func commit(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, p store.Proposal, do step,
) (bot.Answer, error) {
	// A click can overtake the check that follows a new policy.
	if _, err := snap.Admission.RenewIfOutdated(ctx, p); err != nil {
		return bot.Answer{}, err
	}

	var answer bot.Answer
	_, err := snap.Records.UpdateNeeding(ctx, p.ID, engine.DecisionNeeds(p), func(tx *engine.Tx) {
		var refusal *policy.Refusal
		if answer, refusal = do(tx); refusal != nil {
			tx.Apply(who.Refused(refusal))
			answer = engine.RefusedAnswer(refusal)
		}
	})
	if err != nil {
		return bot.Answer{}, err
	}
	return answer, nil
}

// stillPending returns the intent of a proposal that can be decided, and otherwise says what came of it.
func stillPending(snap *engine.Snapshot, tx *engine.Tx) (policy.Intent, *policy.Refusal) {
	if tx.State == store.Pending {
		if intent, stands := snap.Admission.StillStands(tx); stands {
			return intent, nil
		}
	}
	outcome := card.Outcome(tx.Proposal)
	return policy.Intent{}, policy.Refuse(engine.TooLate, "This is no longer waiting for a decision. %s", outcome)
}
