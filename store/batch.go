package store

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// Batch lists the proposals that answer one request. It never changes, and decides nothing.
type Batch struct {
	ID        policy.ID        `json:"id"`
	Agent     policy.AgentName `json:"agent"`
	SessionID policy.SessionID `json:"session,omitzero"`
	// InOrder makes it a plan.
	InOrder bool `json:"in_order,omitzero"`
	// Items has a proposal for each item. One that repeats an earlier request has that request's proposal.
	Items []policy.ID `json:"items"`
}

type batchRow struct {
	ID     policy.ID
	Record string
}

func (batchRow) TableName() string { return "batches" }

// Batch returns one batch, or ErrNotFound.
func (s *Store) Batch(ctx context.Context, id policy.ID) (found Batch, err error) {
	var row batchRow
	if err := s.read(ctx).Where("id = ?", id).Find(&row).Error; err != nil {
		return Batch{}, unavailable(err)
	}
	return found, decodeRecord(row.Record, &found)
}

func decodeRecord[T Batch | SharedCard](record string, into *T) error {
	if record == "" {
		return ErrNotFound
	}
	if err := json.Unmarshal([]byte(record), into); err != nil {
		return fmt.Errorf("the record of a batch %w: %w", ErrDamaged, err)
	}
	return nil
}

func (b *group) stageBatches(batches []Batch) error {
	for _, created := range batches {
		text, err := json.Marshal(created)
		if err != nil {
			return err
		}
		b.batches = append(b.batches, batchRow{created.ID, string(text)})
	}
	return nil
}

// Proposals returns those with the ids, in that order. Once they add up to a page, the results of the rest are left
// out, and whole is false.
func (s *Store) Proposals(ctx context.Context, ids []policy.ID) (_ []Proposal, whole bool, _ error) {
	byID := make(map[policy.ID]Proposal, len(ids))
	resultBytes := 0
	for p, err := range s.keys().each(s.read(ctx).Where("id IN ?", ids).Order("seq"), wholeContents) {
		if err != nil {
			return nil, false, err
		}
		if resultBytes += len(p.Result); resultBytes > pageBytes {
			p.Result = nil
		}
		byID[p.ID] = p
	}

	found := make([]Proposal, len(ids))
	for i, id := range ids {
		var exists bool
		if found[i], exists = byID[id]; !exists {
			return nil, false, fmt.Errorf("proposal %s: %w", id, ErrNotFound)
		}
	}
	return found, resultBytes <= pageBytes, nil
}
