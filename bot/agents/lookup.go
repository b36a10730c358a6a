package agents

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Offers implements [bot.Agents].
func (s *Service) Offers(agent policy.AgentName) []policy.Offer {
	return s.policies.Current().Policy.Offers(agent)
}

// Offer implements [bot.Agents].
func (s *Service) Offer(agent policy.AgentName, name policy.ActionName) (policy.Offer, bool) {
	return s.policies.Current().Policy.Offer(agent, name)
}

// Get implements [bot.Agents].
func (s *Service) Get(ctx context.Context, caller bot.Caller, id policy.ID) (bot.Report, error) {
	p, err := s.loadOwn(ctx, caller, id)
	if err != nil {
		return bot.Report{}, err
	}
	return s.report(ctx, p)
}

func (s *Service) loadOwn(ctx context.Context, caller bot.Caller, id policy.ID) (store.Proposal, error) {
	p, err := engine.Under(s.policies, func(snap *engine.Snapshot) (store.Proposal, error) {
		return snap.Records.Load(ctx, id)
	})
	if err == nil && !caller.Owns(p) {
		err = bot.ErrNotFound
	}
	if err == nil {
		_, err = s.liveSession(ctx, caller)
	}
	if err != nil {
		return store.Proposal{}, err
	}
	return p, nil
}

// Find implements [bot.Agents].
func (s *Service) Find(ctx context.Context, caller bot.Caller, key string) (bot.Report, error) {
	id, err := s.store.Repeated(ctx, store.IdempotencyKey(caller.Agent, key).In(caller.Session))
	if err != nil {
		return bot.Report{}, err
	}
	report, err := s.Get(ctx, caller, id)
	for err == nil && report.SupersededBy != "" {
		report, err = s.Get(ctx, caller, report.SupersededBy)
	}
	return report, err
}

// List implements [bot.Agents].
func (s *Service) List(
	ctx context.Context, caller bot.Caller, before int64, limit int,
) (reports []bot.Report, next int64, err error) {
	own := store.Filter{Agent: caller.Agent}
	if caller.Session != "" {
		own = store.Filter{Session: caller.Session} // alone, so that the database uses the session's index
	}
	page, err := s.store.NewestPage(ctx, own, before, limit)
	if err != nil {
		return nil, 0, err
	}
	if _, err := s.liveSession(ctx, caller); err != nil {
		return nil, 0, err
	}
	if page.More {
		next = page.Proposals[len(page.Proposals)-1].Seq
	}
	for _, stored := range page.Proposals {
		p, err := engine.Under(s.policies, func(snap *engine.Snapshot) (store.Proposal, error) {
			return snap.Records.ApplyClock(ctx, stored)
		})
		if err != nil {
			return nil, 0, err
		}
		snap := s.policies.Current()
		if err := cmp.Or(snap.RenewMarks(ctx, p), snap.Records.AddSharedMessages(ctx, &p)); err != nil {
			return nil, 0, err
		}
		reports = append(reports, bot.NewReport(snap.Cards, p))
	}
	return reports, next, nil
}
