package review

import (
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// discreet gives one refusal for a proposal that does not exist and for one that the person may not see, so that
// an old form or a guessed id tells them nothing. The audit trail has the true ground. Whoever clicks in a channel
// has the card before them.
func (h *Handler) discreet(
	ctx context.Context, snap *engine.Snapshot, click bot.Click, answer bot.Answer,
) (bot.Answer, error) {
	if answer.Kind != bot.Refused || click.Channel != "" {
		return answer, nil
	}
	request, _ := click.Token.Parse() // a malformed one names no proposal
	proposals, err := h.behind(ctx, snap, request.Proposal)
	if err != nil {
		return bot.Answer{}, err
	}
	who := snap.Directory.InAllGroups(ctx, click.By, click.Outsider)
	isHidden := func(p store.Proposal) bool { return !snap.Access.MaySee(who, p) }
	if len(proposals) == 0 || slices.ContainsFunc(proposals, isHidden) {
		return engine.RefusedAnswer(who.Explain(errNoSuchProposal)), nil
	}
	return answer, nil
}

// behind returns the proposals that an id stands for: one, those of a shared card, or none.
func (h *Handler) behind(ctx context.Context, snap *engine.Snapshot, id policy.ID) ([]store.Proposal, error) {
	p, err := h.Store.Proposal(ctx, id)
	if !errors.Is(err, store.ErrNotFound) {
		return []store.Proposal{p}, err
	}
	shared, err := snap.Records.LoadShared(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return shared.Proposals, err
}
