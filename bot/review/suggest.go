package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxSuggestions = 25
	suggestionScan = 100
)

// Suggest offers values for the option that someone is typing, from among those that they may see.
func (h *Handler) Suggest(ctx context.Context, cmd bot.Command, focused command.Param) []card.Choice {
	ctx, cancel := context.WithTimeout(ctx, bot.AnswerWithin)
	defer cancel()
	snap := h.Policies.Current()
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	choices, err := h.choices(ctx, snap, who, cmd.Name, focused)
	if err != nil {
		h.Log.Warn("no suggestions could be made", "error", err)
	}
	typed := strings.ToLower(arg(cmd, focused))
	choices = slices.DeleteFunc(choices, func(choice card.Choice) bool {
		return !strings.Contains(strings.ToLower(choice.Value+" "+choice.Label), typed)
	})
	return choices[:min(len(choices), maxSuggestions)]
}

func (h *Handler) choices(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, name command.Name, focused command.Param,
) ([]card.Choice, error) {
	rules := snap.Policy
	switch {
	case focused == command.ID && name == command.Revoke:
		grants, grantsErr := snap.Views.OpenGrants(ctx, who)
		proposals, err := h.suggestedProposals(ctx, snap, who, name)
		return append(card.GrantChoices(grants), snap.Cards.ProposalChoices(proposals)...), errors.Join(grantsErr, err)
	case focused == command.ID:
		proposals, err := h.suggestedProposals(ctx, snap, who, name)
		return snap.Cards.ProposalChoices(proposals), err
	case focused == command.Outcome:
		outcomes := policy.ReasonCodes{card.Settlement(store.Executed), card.Settlement(store.Failed)}
		return card.ReasonChoices(outcomes), nil
	case focused == command.StandIn:
		return nameChoices(rules.StandIns(who.Who, who.Groups)), nil
	case focused == command.As:
		return card.ReasonChoices(markCodes), nil
	case name == command.RejectAll && len(who.Groups) == 0:
		return nil, nil
	case name == command.RejectAll && focused == command.Code:
		return card.ReasonChoices(rules.Reasons.Reject), nil
	case name == command.RejectAll:
		return nameChoices(rules.AgentNames()), nil
	case focused == command.Code && who.In(rules.Overrides.Commanders):
		return card.ReasonChoices(rules.Reasons.Override), nil
	case focused != command.Scope || snap.Access.CheckPauseOrResume(who, name) != nil:
		return nil, nil
	case name == command.Pause:
		return nameChoices(rules.Scopes()), nil
	default:
		pauses, err := h.Store.Pauses(ctx)
		return nameChoices(engine.ScopesOf(pauses)), err
	}
}

func (h *Handler) suggestedProposals(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, name command.Name,
) ([]store.Proposal, error) {
	filter := snap.Access.VisibleTo(who)
	switch name {
	case command.Override:
		return overrides{snap, h.Store}.candidates(ctx, who)
	case command.Close:
		_, open, err := snap.Views.Notices(ctx, who)
		return open, err
	case command.Settle, command.Mark:
		filter.Done = true
		return snap.Views.OutlinesWhere(h.Store.Newest(ctx, filter, suggestionScan), func(p store.Proposal) bool {
			return lifecycle.Troubled(p) || (name == command.Mark && p.Ran())
		})
	case command.Revoke:
		filter.State = store.Approved
	default:
	}
	return snap.Views.Outlines(h.Store.Unfinished(ctx, filter, store.Position{}, suggestionScan))
}

// nameChoices leaves out the scope of everything, which is given by typing nothing.
func nameChoices[Name ~string](names []Name) (choices []card.Choice) {
	for _, name := range names {
		if policy.Scope(name) != policy.Everything {
			choices = append(choices, card.Choice{Value: string(name), Label: card.Brief(string(name))})
		}
	}
	return choices
}
