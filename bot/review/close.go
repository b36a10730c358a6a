package review

import (
	"context"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// closeReview ends an override's after-action review, or a second look.
func closeReview(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	comment := arg(cmd, command.Comment)
	return onProposal(ctx, snap, cmd, func(snap *engine.Snapshot, who engine.Person) step {
		return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
			refusal := checkCloser(snap, who, tx.Proposal)
			switch {
			case refusal != nil:
				return bot.Answer{}, refusal
			case !tx.Done():
				return refuse(engine.NotApplicable,
					"It has not finished, so there is nothing to review yet. Close it once its card shows the outcome.")
			case utf8.RuneCountInString(comment) > card.MaxComment:
				return refuse(engine.Incomplete,
					"Keep the comment to %d characters, and link to the rest.", card.MaxComment)
			}

			closure := who.Decision(store.Closing, snap.Access.OverrideReviewers(tx.Proposal), tx)
			if !tx.Erased() { // retention would not come back for the comment
				closure.Comment = tx.Scrub(comment)
			}
			if tx.Drawn() {
				closure.Kind = store.LookingAgain
				closure.Role = snap.Policy.Oversight
				tx.Apply(lifecycle.LookedAt{Closure: closure})
			} else {
				tx.Apply(lifecycle.ReviewClosed{Closure: closure})
			}
			return reply("The review is closed."), nil
		}
	})
}

func checkCloser(snap *engine.Snapshot, who engine.Person, p store.Proposal) *policy.Refusal {
	switch {
	case p.Drawn() && p.AwaitsSecondLook():
		return snap.Access.CheckSecondLook(who, p)
	case p.Drawn():
		return policy.Refuse(engine.TooLate,
			"%s has already taken the second look.", p.SecondLook.Closure.Reviewer.Name)
	case !p.Overridden():
		return policy.Refuse(engine.NotApplicable,
			"This proposal was not overridden or drawn for a second look, so there is no review to close.")
	case !p.UnderReview():
		return policy.Refuse(engine.TooLate, "%s has already closed this review.", p.Override.Closure.Reviewer.Name)
	default:
		return snap.Access.CheckCloseOverride(who, p)
	}
}
