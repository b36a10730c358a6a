package review

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var markCodes = policy.ReasonCodes{
	{Code: measure.MarkReversed, Label: "It was reversed"},
	{Code: measure.MarkIncident, Label: "It was part of an incident"},
}

// mark notes what became of an action that ran, for the measures.
func mark(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	reason, known := markCodes.Typed(arg(cmd, command.As))
	if !known {
		return mistyped(command.Line(command.Mark, "ID", command.As.Placeholder())), nil
	}
	isSameMark := func(d store.Decision) bool { return d.Kind == store.Marking && d.Reason == reason }

	return onProposal(ctx, snap, cmd, func(snap *engine.Snapshot, who engine.Person) step {
		return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
			if refusal := snap.Access.CheckResponsible(who, tx.Proposal); refusal != nil {
				return bot.Answer{}, refusal
			}
			if refusal := checkMarkable(tx.Proposal); refusal != nil {
				return bot.Answer{}, refusal
			}
			if !slices.ContainsFunc(tx.Decisions, isSameMark) {
				decision := who.Decision(store.Marking, snap.Access.ResponsibleAs(who, tx.Proposal), tx)
				decision.Reason = reason
				tx.Apply(lifecycle.Marked{Decision: decision})
			}
			return reply("It is marked: %s.", reason.Code), nil
		}
	})
}

func checkMarkable(p store.Proposal) *policy.Refusal {
	switch {
	case lifecycle.Troubled(p), p.Done() && (p.Ran() || p.State == store.Indeterminate):
		return nil
	case !p.Done():
		return policy.Refuse(engine.NotApplicable, "This proposal has no final outcome yet, so it cannot be marked.")
	default:
		return policy.Refuse(engine.NotApplicable,
			"Only an action that ran, or may have run, can be marked. This proposal is in the state “%s”.", p.State)
	}
}
