package store

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// SharedCard is one card for several proposals: alike items, or the steps of a plan.
type SharedCard struct {
	// ID is the batch's own, for the first card of a batch.
	ID policy.ID `json:"id"`
	// Batch is empty if a reviewer selected the proposals. Such a card is never posted.
	Batch policy.ID `json:"batch,omitzero"`
	// Items never change, so a decision on the card covers nothing that the card did not show.
	Items      []policy.ID `json:"items"`
	RemindedAt time.Time   `json:"reminded_at,omitzero"`

	// The rest is derived from the proposals that name it, by [Rules.UpdateSharedCard].
	Revision int `json:"revision"`
	// Waiting counts the items that are pending, and Open those that are not done.
	Waiting int    `json:"waiting,omitzero"`
	Open    int    `json:"open,omitzero"`
	Cards   []Card `json:"cards,omitempty"`
}

type sharedCardRow struct {
	ID     policy.ID
	Record string
}

func (sharedCardRow) TableName() string { return "shared_cards" }

// SharedCard returns one, or ErrNotFound.
func (s *Store) SharedCard(ctx context.Context, id policy.ID) (found SharedCard, err error) {
	var row sharedCardRow
	if err := s.read(ctx).Where("id = ?", id).Find(&row).Error; err != nil {
		return SharedCard{}, unavailable(err)
	}
	return found, decodeRecord(row.Record, &found)
}

// SharedCard returns one, or ErrNotFound. Its items are shared, and must not be changed.
func (v *View) SharedCard(id policy.ID) (found SharedCard, err error) {
	if changed, ok := v.changedCards[id]; ok {
		changed.Cards = slices.Clone(changed.Cards)
		return changed, nil
	}
	if err := v.load(Needs{SharedCards: []policy.ID{id}}); err != nil {
		return SharedCard{}, err
	}
	return found, decodeRecord(v.sharedCards[id], &found)
}

func (v *View) selectSharedCards(ids []string) statement {
	var row sharedCardRow
	keep := func() { v.sharedCards[row.ID] = row.Record }
	return v.selectByID("id, record FROM shared_cards", ids, []any{&row.ID, &row.Record}, keep)
}

// followOnSharedCard keeps a proposal's shared card true, whichever operation has changed the proposal.
func (b *group) followOnSharedCard(before, after *Proposal) error {
	if after.SharedCard == "" || !b.rules.ChangesSharedCard(before, after) {
		return nil
	}
	shared, err := b.view.SharedCard(after.SharedCard)
	if err != nil {
		return err
	}
	for _, job := range b.rules.UpdateSharedCard(&shared, before, after) {
		if err := b.stageJob(job); err != nil {
			return err
		}
	}
	b.view.changedCards[shared.ID] = shared
	return nil
}

func sharedCardRows(cards map[policy.ID]SharedCard) (rows []sharedCardRow, err error) {
	for id, shared := range cards {
		text, err := json.Marshal(shared)
		if err != nil {
			return nil, err
		}
		rows = append(rows, sharedCardRow{id, string(text)})
	}
	return rows, nil
}
