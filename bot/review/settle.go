package review

import (
	"context"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func settleByCommand(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	as := store.State(strings.ToLower(arg(cmd, command.Outcome)))
	if as != store.Executed && as != store.Failed {
		return mistyped(command.Line(command.Settle, "ID", command.Outcome.Placeholder())), nil
	}
	return onProposal(ctx, snap, cmd, func(snap *engine.Snapshot, who engine.Person) step {
		return settle(snap, who, as, nil, map[card.FieldName]string{})
	})
}

// settle takes a person's word for what became of an unknown outcome. A button first opens a form, so that
// a slip of the thumb decides nothing.
func settle(
	snap *engine.Snapshot, who engine.Person, as store.State, form *card.Form, values map[card.FieldName]string,
) step {
	return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		if refusal := snap.Access.CheckSettle(who, tx.Proposal); refusal != nil {
			return bot.Answer{}, refusal
		}
		comment, fault := card.ReadComment(values)
		switch {
		case tx.State != store.Indeterminate:
			return refuse(engine.NotApplicable,
				"Only an unknown outcome can be settled. This proposal is in the state “%s”.", tx.State)
		case !tx.Done():
			return refuse(engine.NotApplicable,
				"Countersign is still finding out. Its card will say when it needs you.")
		case values == nil:
			return bot.Answer{Kind: bot.OpenForm, Form: form}, nil
		case fault != "":
			faults := map[card.FieldName]string{card.CommentField: fault}
			return bot.Answer{Kind: bot.FixForm, Form: form, Errors: faults}, nil
		}
		decision := who.Decision(store.Settling, snap.Access.ResponsibleAs(who, tx.Proposal), tx)
		decision.Reason = card.Settlement(as)
		decision.Comment = tx.Scrub(comment)
		tx.Apply(lifecycle.Settled{Decision: decision, As: as})
		return reply("It is on record as %s.", as), nil
	}
}
