package engine

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// UpdateTogether is [Records.Update] for several proposals, which are different. It commits all or nothing.
func (r Records) UpdateTogether(
	ctx context.Context, proposals []store.Proposal, decide func([]*Tx),
) ([]store.Proposal, error) {
	var needs store.Needs
	scrubbed := make([]map[string]string, len(proposals))
	for i, p := range proposals {
		needs.Proposals = append(needs.Proposals, p.ID)
		needs.Resources = append(needs.Resources, p.Resource)
		needs.Repeats = append(needs.Repeats, CooldownKey(p))
		scrubbed[i] = map[string]string{}
	}

	var txs []*Tx
	err := r.Write(ctx, needs, func(view *store.View) (store.Change, error) {
		txs = make([]*Tx, len(proposals))
		at := now(r.clock) // one decision has one time
		for i, p := range proposals {
			txs[i] = r.beginAt(view, at, p.ID)
			txs[i].scrubbed = scrubbed[i]
		}
		if err := FirstFault(txs); err != nil {
			return store.Change{}, err
		}
		decide(txs)
		advancePlan(txs...)
		return ChangeOf(txs), FirstFault(txs)
	})
	if err != nil {
		return nil, err
	}
	return ProposalsOf(txs), nil
}

// ProposalsOf returns the proposals as the transactions have left them.
func ProposalsOf(txs []*Tx) []store.Proposal {
	proposals := make([]store.Proposal, len(txs))
	for i, tx := range txs {
		proposals[i] = tx.Proposal
	}
	return proposals
}

// ChangeOf joins the changes of transactions.
func ChangeOf(txs []*Tx) store.Change {
	changes := make([]store.Change, len(txs))
	for i, tx := range txs {
		changes[i] = tx.Change
	}
	return store.Join(changes)
}

// FirstFault returns the first error of the transactions. If they only ask for preparation, it asks for all of it
// at once, so that they are run again once and not once each.
func FirstFault(txs []*Tx) error {
	var preparations []*unpreparedError
	for _, tx := range txs {
		if unprepared, ok := errors.AsType[*unpreparedError](tx.Err); ok {
			preparations = append(preparations, unprepared)
		} else if tx.Err != nil {
			return tx.Err
		}
	}
	if len(preparations) == 0 {
		return nil
	}
	return &unpreparedError{func(ctx context.Context) error {
		return InParallel(preparations, func(each *unpreparedError) error { return each.prepare(ctx) })
	}}
}

// Shared is a shared card with the proposals on it.
type Shared struct {
	store.SharedCard
	Proposals []store.Proposal
}

// LoadShared returns a shared card and its proposals, or [store.ErrNotFound].
func (r Records) LoadShared(ctx context.Context, id policy.ID) (Shared, error) {
	shared, err := r.store.SharedCard(ctx, id) // first, so that the proposals are no older than its revision
	if err != nil {
		return Shared{}, err
	}
	proposals, _, err := r.store.Proposals(ctx, shared.Items) // no card shows a result
	return Shared{shared, proposals}, err
}

// AddSharedMessages lists among each proposal's messages those of the card that it shares, for reporting on its
// delivery. The proposals must not be stored afterwards.
func (r Records) AddSharedMessages(ctx context.Context, proposals ...*store.Proposal) error {
	loaded := map[policy.ID]store.SharedCard{}
	for _, p := range proposals {
		if p.SharedCard == "" || len(p.Cards) > 0 {
			continue
		}
		shared, known := loaded[p.SharedCard]
		if !known {
			var err error
			if shared, err = r.store.SharedCard(ctx, p.SharedCard); err != nil {
				return err
			}
			loaded[shared.ID] = shared
		}
		p.Cards = shared.Cards
	}
	return nil
}
