package agents

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Receive implements [bot.Agents].
func (s *Service) Receive(ctx context.Context, caller bot.Caller, id policy.ID) (bot.Report, error) {
	p, err := s.updateOwn(ctx, caller, id, func(tx *engine.Tx) {
		switch {
		case !tx.Done():
			tx.Fail(conflict("it has no outcome yet; wait for it"))
		case !tx.Received:
			tx.Apply(lifecycle.Received{})
		}
	})
	if err != nil {
		return bot.Report{}, err
	}
	return s.report(ctx, p)
}

// ReceiveBatch implements [bot.Agents].
func (s *Service) ReceiveBatch(ctx context.Context, caller bot.Caller, id policy.ID) (bot.BatchReport, error) {
	batch, items, whole, err := s.loadBatch(ctx, caller, id)
	if err != nil {
		return bot.BatchReport{}, err
	}
	unreceived := map[policy.ID]store.Proposal{} // equal items can share a proposal
	for _, p := range items {
		if !p.Done() {
			return bot.BatchReport{}, conflict("some of its proposals have no outcome yet; wait for them")
		}
		if !p.Received {
			unreceived[p.ID] = p
		}
	}
	err = s.policies.Do(func(snap *engine.Snapshot) error {
		return receiveAll(ctx, snap, slices.Collect(maps.Values(unreceived)))
	})
	if err != nil {
		return bot.BatchReport{}, err
	}
	report, err := s.batchReport(ctx, batch, items)
	report.ResultsLeftOut = !whole
	return report, err
}

func receiveAll(ctx context.Context, snap *engine.Snapshot, items []store.Proposal) error {
	if len(items) == 0 {
		return nil
	}
	_, err := snap.Records.UpdateTogether(ctx, items, func(txs []*engine.Tx) {
		for _, tx := range txs {
			if tx.Done() && !tx.Received {
				tx.Apply(lifecycle.Received{})
			}
		}
	})
	return err
}
