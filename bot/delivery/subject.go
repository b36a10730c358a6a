package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// subject is what a card is about: one proposal, or several that share the card.
type subject struct {
	key       policy.ID
	proposals []store.Proposal
	// shared is nil for a proposal's own card.
	shared   *store.SharedCard
	revision int
	cards    []store.Card
}

func ownCard(p store.Proposal) subject {
	return subject{key: p.ID, proposals: []store.Proposal{p}, revision: p.Revision, cards: p.Cards}
}

func sharedCard(shared store.SharedCard, proposals ...store.Proposal) subject {
	return subject{
		key: shared.ID, proposals: proposals, shared: &shared, revision: shared.Revision, cards: shared.Cards,
	}
}

func subjectOf(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) (subject, error) {
	if task.SharedCard == "" {
		p, err := snap.Records.ProposalOf(ctx, task)
		return ownCard(p), err
	}
	shared, err := snap.Records.LoadShared(ctx, task.SharedCard)
	return sharedCard(shared.SharedCard, shared.Proposals...), err
}

func (s subject) createdAt() time.Time { return s.proposals[0].CreatedAt }

// firstWaiting returns a proposal that asks for a decision, if there is one.
func (s subject) firstWaiting() (store.Proposal, bool) {
	for _, p := range s.proposals {
		if p.State == store.Pending {
			return p, true
		}
	}
	return store.Proposal{}, false
}

// draw hands the card to fit, in the agent's share of the processor unless it is small.
func (s subject) draw(ctx context.Context, snap *engine.Snapshot, cpu *engine.CPU, fit func(card.Card)) error {
	first := s.proposals[0]
	if s.shared == nil {
		return cpu.RunBySize(ctx, first, func() { fit(snap.Cards.Proposal(first, snap.Now())) })
	}
	return cpu.Run(ctx, first.Agent, func() { fit(snap.Cards.Shared(*s.shared, s.proposals, snap.Now())) })
}

// isWantedIn reports whether a card that is not yet posted still should be. One that is over, and that nobody
// approved, would only be noise.
func (s subject) isWantedIn(snap *engine.Snapshot, channel policy.Channel) bool {
	reaches := func(groups []policy.GroupName) bool { return slices.Contains(snap.Policy.Channels(groups...), channel) }
	return slices.ContainsFunc(s.proposals, func(p store.Proposal) bool {
		if len(p.Attempts) > 0 {
			return reaches(snap.Access.Responsible(p))
		}
		open := !p.Done() && !lifecycle.ExpiredBy(p, snap.Now())
		return reaches(append(p.Verdict.Groups(), p.Deputies...)) && (open || len(p.Approvals()) > 0)
	})
}

// cardTx is a transaction on the messages of a card.
type cardTx struct {
	*engine.Tx
	// cards are as they stood when it began.
	cards []store.Card
	apply func(lifecycle.CardEvent)
}

// update commits what decide does to the card's messages.
func (s subject) update(ctx context.Context, records engine.Records, needs store.Needs, decide func(cardTx)) error {
	first := s.proposals[0]
	_, err := records.UpdateNeeding(ctx, first.ID, needs, func(tx *engine.Tx) {
		if s.shared == nil {
			decide(cardTx{tx, tx.Cards, func(event lifecycle.CardEvent) { tx.Apply(event) }})
			return
		}
		shared, err := tx.View.SharedCard(s.key)
		tx.Fail(err)
		decide(cardTx{tx, slices.Clone(shared.Cards), func(event lifecycle.CardEvent) {
			change, err := lifecycle.ApplyToShared(shared, first.Agent, tx.Now, event)
			tx.Add(change)
			tx.Fail(err)
		}})
	})
	return err
}
