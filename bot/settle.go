package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// answerable returns the groups that answer for what a proposal did: its own, or oversight if it has none.
func (c *core) answerable(p store.Proposal) []policy.GroupName {
	if groups := p.Audience(); len(groups) > 0 {
		return groups
	}
	return []policy.GroupName{c.Policy.Oversight}
}

func (c *core) checkAnswerable(p store.Proposal, who person) *policy.Refusal {
	if groups := c.answerable(p); !who.in(groups...) {
		return who.explain(policy.Refuse(policy.NoAuthority, "Only members of %s can do that.", policy.JoinGroups(groups)))
	}
	return nil
}

func (c *core) settleByCommand(ctx context.Context, cmd Command) (Answer, error) {
	as := store.State(strings.ToLower(cmd.arg(command.Outcome)))
	if as != store.Executed && as != store.Failed {
		return Answer{Kind: Refused, Text: "Nothing was done. Type it as: " + command.Line(command.Settle, "ID", "executed|failed")}, nil
	}
	return c.onProposal(ctx, cmd, func(who person) step { return c.settle(who, as, nil, map[card.FieldName]string{}) })
}

// settle takes a person's word for what became of an unknown outcome. A button first opens a form, so that
// a slip of the thumb decides nothing.
func (c *core) settle(who person, as store.State, form *card.Form, values map[card.FieldName]string) step {
	return func(e *edit) (Answer, *policy.Refusal) {
		intent, _ := e.Thaw()
		comment, fault := card.ReadComment(values)
		switch refusal := c.checkAnswerable(e.Proposal, who); {
		case refusal != nil:
			return Answer{}, refusal
		case c.Policy.Panel(e.Verdict, intent.OnBehalfOf).IsRequester(who.Who):
			return Answer{}, policy.Refuse(policy.IsMaker, "You asked for this, so someone else must settle it.")
		case e.State != store.Indeterminate:
			return Answer{}, policy.Refuse(notApplicable, "Only an unknown outcome can be settled, and this is %s.", e.State)
		case !e.Done():
			return Answer{}, policy.Refuse(notApplicable, "Countersign is still finding out. Its card will say when it needs you.")
		case values == nil:
			return Answer{Kind: OpenForm, Form: form}, nil
		case fault != "":
			return Answer{Kind: FixForm, Form: form, Errors: map[card.FieldName]string{card.CommentField: fault}}, nil
		}
		decision := who.decision(store.Settling, c.roleOf(e.Proposal, who), e)
		decision.Reason, decision.Comment = card.Settlement(as), e.scrub(comment)
		e.apply(lifecycle.Settled{Decision: decision, As: as})
		return Answer{Kind: Reply, Text: "It is on record as " + string(as) + "."}, nil
	}
}

func (c *core) roleOf(p store.Proposal, who person) policy.GroupName {
	groups := c.answerable(p)
	return groups[slices.IndexFunc(groups, func(group policy.GroupName) bool { return who.in(group) })]
}

var marks = policy.ReasonCodes{{Code: measure.MarkReversed, Label: "It was reversed"}, {Code: measure.MarkIncident, Label: "It was part of an incident"}}

// mark notes what became of an action that ran, for the measures.
func (c *core) mark(ctx context.Context, cmd Command) (Answer, error) {
	mark, known := marks.Typed(cmd.arg(command.As))
	if !known {
		return Answer{Kind: Refused, Text: "Nothing was done. Type it as: " + command.Line(command.Mark, "ID", "reversed|incident")}, nil
	}
	return c.onProposal(ctx, cmd, func(who person) step {
		return func(e *edit) (Answer, *policy.Refusal) {
			switch refusal := c.checkAnswerable(e.Proposal, who); {
			case refusal != nil:
				return Answer{}, refusal
			case !lifecycle.Troubled(e.Proposal) && (!e.Ran() || !e.Done()):
				return Answer{}, policy.Refuse(notApplicable, "Only an action that has run can be marked, and this is %s.", e.State)
			case !slices.ContainsFunc(e.Decisions, func(d store.Decision) bool { return d.Kind == store.Marking && d.Reason == mark }):
				decision := who.decision(store.Marking, c.roleOf(e.Proposal, who), e)
				decision.Reason = mark
				e.apply(lifecycle.Marked{Decision: decision})
			}
			return Answer{Kind: Reply, Text: "It is marked: " + mark.Code + "."}, nil
		}
	})
}
