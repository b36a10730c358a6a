package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// ProposeBatch implements [bot.Batches].
func (s *Service) ProposeBatch(ctx context.Context, submission bot.BatchSubmission) (bot.BatchReport, error) {
	if err := s.admitRequest(ctx, submission.Caller, checkItems(submission)); err != nil {
		return bot.BatchReport{}, err
	}
	s.borrowRate(submission.Agent, len(submission.Items)-1)
	return engine.Under(s.policies, func(snap *engine.Snapshot) (bot.BatchReport, error) {
		return s.proposeBatch(ctx, snap, submission)
	})
}

func checkItems(submission bot.BatchSubmission) error {
	switch count := len(submission.Items); {
	case count == 0:
		return policy.Invalid("items", "must have at least one item")
	case submission.InOrder && count > policy.MaxSteps:
		return policy.Invalid("items", fmt.Sprintf("has %d steps, and a plan takes at most %d", count, policy.MaxSteps))
	case count > policy.MaxBatch:
		problem := fmt.Sprintf("has %d items, and a batch takes at most %d", count, policy.MaxBatch)
		return policy.Invalid("items", problem)
	}
	for i, item := range submission.Items {
		if err := checkAction(item.Action); err != nil {
			return inItem(i, err)
		}
	}
	return checkClaims(submission.Claims)
}

func (s *Service) proposeBatch(
	ctx context.Context, snap *engine.Snapshot, submission bot.BatchSubmission,
) (bot.BatchReport, error) {
	session, err := s.liveSession(ctx, submission.Caller)
	if err := cmp.Or(err, checkProposer(snap.Policy, submission.Caller)); err != nil {
		return bot.BatchReport{}, err
	}
	in := s.newBatchIntake(ctx, snap, submission, session)

	var outcome batchOutcome
	err = snap.Records.Write(ctx, in.needs(), func(view *store.View) (_ store.Change, err error) {
		outcome, err = in.decide(view)
		return outcome.change, err
	})
	switch {
	case err != nil:
		return bot.BatchReport{}, auditIfInvalid(ctx, snap, submission.Submission, err)
	case outcome.full != nil:
		return bot.BatchReport{}, outcome.full
	case outcome.earlier != "":
		report, err := s.getBatch(ctx, submission.Caller, outcome.earlier)
		report.Repeat = true
		return report, err
	}

	report, err := s.batchReport(ctx, in.batch, outcome.proposals)
	for i := range report.Items {
		report.Items[i].Repeat = report.Items[i].Batch != in.batch.ID
	}
	return report, err
}

func (s *Service) getBatch(ctx context.Context, caller bot.Caller, id policy.ID) (bot.BatchReport, error) {
	batch, items, whole, err := s.loadBatch(ctx, caller, id)
	if err != nil {
		return bot.BatchReport{}, err
	}
	report, err := s.batchReport(ctx, batch, items)
	report.ResultsLeftOut = !whole
	return report, err
}

// loadBatch returns the newest successor of each item. whole is false if some lack their results.
func (s *Service) loadBatch(
	ctx context.Context, caller bot.Caller, id policy.ID,
) (batch store.Batch, items []store.Proposal, whole bool, err error) {
	if batch, err = s.store.Batch(ctx, id); err != nil {
		return batch, nil, false, err
	}
	if !caller.Owns(store.Proposal{Agent: batch.Agent, Terms: store.Terms{SessionID: batch.SessionID}}) {
		return batch, nil, false, bot.ErrNotFound
	}
	for ids, settled := slices.Clone(batch.Items), false; !settled; {
		if items, whole, err = s.store.Proposals(ctx, ids); err != nil {
			return batch, nil, false, err
		}
		settled = true
		for i, p := range items {
			ids[i] = cmp.Or(p.SupersededBy, p.ID)
			settled = settled && p.SupersededBy == ""
		}
	}
	_, err = s.liveSession(ctx, caller)
	return batch, items, whole, cmp.Or(err, s.applyClock(ctx, items))
}

func (s *Service) applyClock(ctx context.Context, items []store.Proposal) error {
	return s.policies.Do(func(snap *engine.Snapshot) error {
		return engine.InParallel(pointersTo(items), func(p *store.Proposal) error {
			current, err := snap.Records.ApplyClock(ctx, *p)
			if err == nil {
				*p = current
			}
			return err
		})
	})
}

func pointersTo(items []store.Proposal) []*store.Proposal {
	pointers := make([]*store.Proposal, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

func (s *Service) batchReport(ctx context.Context, batch store.Batch, items []store.Proposal) (bot.BatchReport, error) {
	if err := s.policies.Current().Records.AddSharedMessages(ctx, pointersTo(items)...); err != nil {
		return bot.BatchReport{}, err
	}
	report := bot.BatchReport{ID: batch.ID, InOrder: batch.InOrder, Items: make([]bot.Report, len(items))}
	for i, p := range items {
		var err error
		if report.Items[i], err = s.handOver(ctx, p); err != nil {
			return bot.BatchReport{}, err
		}
	}
	return report, nil
}

// WaitForBatch implements [bot.Batches].
func (s *Service) WaitForBatch(
	ctx context.Context, caller bot.Caller, id policy.ID, patience time.Duration, slot bot.ReadSlot,
) (*bot.BatchReport, error) {
	deadline := s.clock.Now().Add(patience)
	for {
		if err := slot.Begin(ctx); err != nil {
			return nil, err
		}
		report, err := s.getBatch(ctx, caller, id)
		if err == nil && (report.Ready() || s.isOutOfPatience(deadline)) {
			return &report, nil
		}
		slot.End()
		if err != nil {
			return nil, err
		}
		if err := s.waitForEach(ctx, caller, openIDs(report), deadline, slot); err != nil {
			return nil, err
		}
	}
}

func openIDs(report bot.BatchReport) (ids []policy.ID) {
	for _, item := range report.Items {
		if !item.Done() {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

// waitForEach returns once all the proposals are done, or the one that it has come to can be claimed.
func (s *Service) waitForEach(
	ctx context.Context, caller bot.Caller, ids []policy.ID, deadline time.Time, slot bot.ReadSlot,
) error {
	for _, id := range ids {
		report, err := s.Wait(ctx, caller, id, s.clock.Until(deadline), slot)
		if err != nil {
			return err
		}
		slot.End()
		if !report.Done() {
			break
		}
	}
	return nil
}

// WithdrawBatch implements [bot.Batches].
func (s *Service) WithdrawBatch(ctx context.Context, caller bot.Caller, id policy.ID) (bot.BatchReport, error) {
	for { // again, in case an item has just been given a successor
		_, items, _, err := s.loadBatch(ctx, caller, id)
		if err != nil {
			return bot.BatchReport{}, err
		}
		open := withdrawable(items)
		if len(open) == 0 {
			return s.getBatch(ctx, caller, id)
		}
		if err := s.policies.Do(func(snap *engine.Snapshot) error { return withdrawAll(ctx, snap, open) }); err != nil {
			return bot.BatchReport{}, err
		}
	}
}

func withdrawable(items []store.Proposal) (open []store.Proposal) {
	for _, p := range items {
		isListed := slices.ContainsFunc(open, func(other store.Proposal) bool { return other.ID == p.ID })
		if lifecycle.Allows(p.State, store.Withdrawn) && !isListed {
			open = append(open, p)
		}
	}
	return open
}

func withdrawAll(ctx context.Context, snap *engine.Snapshot, items []store.Proposal) error {
	_, err := snap.Records.UpdateTogether(ctx, items, func(txs []*engine.Tx) {
		for _, tx := range txs {
			if lifecycle.Allows(tx.State, store.Withdrawn) {
				tx.Apply(lifecycle.Withdrawn{})
			}
		}
	})
	return err
}
