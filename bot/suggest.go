package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxSuggestions = 25
	suggestionScan = 100
)

// Suggest offers values for the option that someone is typing, from among those that they may see.
func (r *Reviews) Suggest(ctx context.Context, cmd Command, focused command.Param) []card.Choice {
	ctx, cancel := context.WithTimeout(ctx, AnswerWithin)
	defer cancel()
	c := r.snapshots.current()
	who := c.vouch(ctx, cmd.By, cmd.Outsider, c.Policy.GroupNames())
	choices, err := c.choices(ctx, who, cmd.Name, focused)
	if err != nil {
		c.Log.Warn("no suggestions could be made", "error", err)
	}
	typed := strings.ToLower(cmd.arg(focused))
	choices = slices.DeleteFunc(choices, func(choice card.Choice) bool {
		return !strings.Contains(strings.ToLower(choice.Value+" "+choice.Label), typed)
	})
	return choices[:min(len(choices), maxSuggestions)]
}

func (c *core) choices(ctx context.Context, who person, name command.Name, focused command.Param) ([]card.Choice, error) {
	switch {
	case focused == command.ID:
		proposals, err := c.suggestedProposals(ctx, who, name)
		return c.cards.ProposalChoices(proposals), err
	case focused == command.Outcome:
		return card.ReasonChoices(policy.ReasonCodes{card.Settlement(store.Executed), card.Settlement(store.Failed)}), nil
	case focused == command.As:
		return card.ReasonChoices(marks), nil
	case name == command.RejectAll && len(who.Groups) == 0:
		return nil, nil
	case name == command.RejectAll && focused == command.Code:
		return card.ReasonChoices(c.Policy.Reasons.Reject), nil
	case name == command.RejectAll:
		return scopeChoices(c.Policy.Scopes()[:len(c.Policy.AgentNames())]), nil
	case focused == command.Code && who.in(c.Policy.Overrides.Commanders):
		return card.ReasonChoices(c.Policy.Reasons.Override), nil
	case focused != command.Scope || !who.in(killSwitch{c}.groupsFor(name)...):
		return nil, nil
	case name == command.Pause:
		return scopeChoices(c.Policy.Scopes()), nil
	default:
		pauses, err := c.Store.Pauses(ctx)
		return scopeChoices(scopesOf(pauses)), err
	}
}

func (c *core) suggestedProposals(ctx context.Context, who person, name command.Name) ([]store.Proposal, error) {
	filter := c.visibleTo(who)
	switch name {
	case command.Override:
		return overrides{c}.candidates(ctx, who)
	case command.Close:
		_, open, err := c.notices(ctx, who)
		return open, err
	case command.Settle, command.Mark:
		filter.Done = true
		over, err := c.outlines(c.Store.Newest(ctx, filter, suggestionScan))
		return slices.DeleteFunc(over, func(p store.Proposal) bool { return !lifecycle.Troubled(p) && (name == command.Settle || !p.Ran()) }), err
	case command.Revoke:
		filter.State = store.Approved
	default:
	}
	return c.outlines(c.Store.Unfinished(ctx, filter, store.Position{}, suggestionScan))
}

func scopeChoices(scopes []policy.Scope) (choices []card.Choice) {
	for _, scope := range scopes {
		if scope != policy.Everything {
			choices = append(choices, card.Choice{Value: string(scope), Label: card.Brief(string(scope))})
		}
	}
	return choices
}
