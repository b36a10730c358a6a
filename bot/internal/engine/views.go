package engine

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// MaxSecondLooksShown bounds a list that grows for as long as oversight leaves it.
const MaxSecondLooksShown = 20

// Views reads for people what both the commands and the pages show.
type Views struct {
	store   *store.Store
	records Records
	access  Access
	cards   card.Builder
	chats   map[policy.Platform]bot.Chat
}

// Proposal returns the error of [Access.NotFound] for a proposal that is absent or not the viewer's business.
// The viewer must have been looked up in every group, so that the error does not give away which proposals exist.
func (v *Views) Proposal(ctx context.Context, viewer Person, id policy.ID) (store.Proposal, error) {
	p, err := v.records.Load(ctx, id)
	hidden := errors.Is(err, bot.ErrNotFound) || (err == nil && !v.access.MaySee(viewer, p))
	if hidden {
		return store.Proposal{}, v.access.NotFound(viewer)
	}
	if err != nil {
		return store.Proposal{}, err
	}
	return p, v.records.AddSharedMessages(ctx, &p)
}

// Shown is a whole card, and its messages in chat.
type Shown struct {
	card.Card
	Messages []store.Card
	// Proposals are those that the card stands for.
	Proposals []store.Proposal
}

// Card returns the card with that id: a proposal's, or one that several share. Its errors are those of Proposal.
func (v *Views) Card(ctx context.Context, viewer Person, id policy.ID, cards card.Builder) (Shown, error) {
	now := now(v.records.clock)
	shared, err := v.records.LoadShared(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		p, err := v.Proposal(ctx, viewer, id)
		if err != nil {
			return Shown{}, err
		}
		return Shown{cards.Traced(cards.Proposal(p, now), p), p.Cards, []store.Proposal{p}}, nil
	}
	if err != nil {
		return Shown{}, err
	}
	if !v.maySeeAll(viewer, shared.Proposals) {
		return Shown{}, v.access.NotFound(viewer)
	}
	whole := cards.Shared(shared.SharedCard, shared.Proposals, now)
	whole.Items = cards.ItemSummaries(shared.Proposals, now)
	return Shown{whole, shared.Cards, shared.Proposals}, nil
}

// Notices returns the pauses in force, and the open reviews that are the person's business.
func (v *Views) Notices(ctx context.Context, who Person) ([]store.Pause, []store.Proposal, error) {
	if len(who.Groups) == 0 {
		return nil, nil, nil
	}
	pauses, err := v.store.Pauses(ctx)
	if err != nil {
		return nil, nil, err
	}
	open, err := v.store.UnderReview(ctx)
	open = slices.DeleteFunc(open, func(p store.Proposal) bool { return !v.access.FollowsOverride(who, p) })
	if err != nil || !v.access.Oversees(who) {
		return pauses, open, err
	}
	drawn, err := v.Outlines(v.store.AwaitingSecondLook(ctx, MaxSecondLooksShown))
	return pauses, append(open, drawn...), err
}

// Outlines keeps of each proposal only what a list shows, so that large ones take little memory.
func (v *Views) Outlines(list iter.Seq2[store.Proposal, error]) ([]store.Proposal, error) {
	return v.OutlinesWhere(list, func(store.Proposal) bool { return true })
}

// OutlinesWhere keeps only the proposals that are wanted, which is asked of each while it is whole.
func (v *Views) OutlinesWhere(
	list iter.Seq2[store.Proposal, error], wanted func(store.Proposal) bool,
) ([]store.Proposal, error) {
	var found []store.Proposal
	for p, err := range list {
		if err != nil {
			return nil, err
		}
		if wanted(p) {
			found = append(found, v.cards.Redact(p).Outline()) // masking needs the arguments, so it comes first
		}
	}
	return found, nil
}

// Private fits a proposal's card into a private reply. A reply cannot carry files, so it points to a card that
// has them and that the person can see.
func (v *Views) Private(whole card.Card, messages []store.Card, who Person) card.Card {
	platform := who.Account.Platform
	chat := v.chats[platform]
	if chat == nil {
		return whole
	}
	theirs := v.cards.Policy.Channels(who.Groups...)
	hasFiles := func(shared store.Card) bool {
		inReach := slices.Contains(theirs, shared.Channel) && shared.Channel.Platform() == platform
		return inReach && shared.MessageID != "" && !shared.FilesOwed && shared.Files > 0
	}
	if slices.ContainsFunc(messages, hasFiles) {
		return whole.Fitted(chat.Fits, card.InChannel)
	}
	return whole.Fitted(chat.Fits, card.InConsole)
}

// Trim keeps as much of a list as the reader's platform can show.
func (v *Views) Trim(list card.Card, reader policy.Account) card.Card {
	if chat := v.chats[reader.Platform]; chat != nil {
		return list.Trimmed(chat.Fits)
	}
	return list
}
