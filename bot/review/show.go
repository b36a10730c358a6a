package review

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
)

// These commands only show, so their refusals are not audited.

func (h *Handler) pending(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	if refusal := snap.Access.CheckMember(who); refusal != nil {
		return engine.RefusedAnswer(refusal), nil
	}
	pauses, reviews, err := snap.Views.Notices(ctx, who)
	if err != nil {
		return bot.Answer{}, err
	}
	query := engine.OpenQuery{Filter: snap.Access.VisibleTo(who), Limit: card.MaxListed + 1}
	found, err := snap.Views.Open(ctx, who, query, snap.Cards)
	var open []card.Listed
	for _, entry := range found.Entries {
		open = append(open, entry.Listed)
	}
	list := snap.Cards.Pending(open, pauses, reviews, snap.Now())
	if snap.Access.MayMissSome(who) {
		list = list.Incomplete()
	}
	return replyWith(snap.Views.Trim(list, cmd.By)), err
}

func show(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	id, _ := policy.ParseID(arg(cmd, command.ID))
	shown, err := snap.Views.Card(ctx, who, id, cardsFor(snap, cmd.By))
	switch {
	case errors.Is(err, bot.ErrNotFound), errors.Is(err, bot.ErrPlatformAway):
		return engine.RefusedAnswer(who.Explain(errNoSuchProposal)), nil
	case err != nil:
		return bot.Answer{}, err
	}
	return replyWith(snap.Views.Private(shown.Unfolded(), shown.Messages, who)), nil
}

func whoAmI(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	if who.Refusal != nil || (who.LookupErr != nil && len(who.Groups) == 0) {
		return engine.RefusedAnswer(who.Explain(engine.ErrInNoGroup)), nil
	}
	absences, err := snap.Directory.Absences(ctx)
	if err != nil {
		return bot.Answer{}, err
	}
	identity := snap.Cards.WhoAmI(who.Reviewer, who.Account, absences)
	if who.LookupErr != nil {
		identity = identity.Incomplete()
	}
	return replyWith(identity), nil
}
