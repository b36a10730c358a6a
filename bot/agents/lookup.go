package agents

import (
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

// Get implements [bot.Agents].
func (s *Service) Get(ctx context.Context, agent policy.AgentName, id policy.ID) (bot.Report, error) {
	p, err := s.loadOwn(ctx, agent, id)
	if err != nil {
		return bot.Report{}, err
	}
	return s.report(ctx, p)
}

func (s *Service) loadOwn(ctx context.Context, agent policy.AgentName, id policy.ID) (store.Proposal, error) {
	p, err := engine.Under(s.policies, func(snap *engine.Snapshot) (store.Proposal, error) {
		return snap.Records.Load(ctx, id)
	})
	if err == nil && p.Agent != agent {
		return store.Proposal{}, bot.ErrNotFound
	}
	return p, err
}

// Find implements [bot.Agents].
func (s *Service) Find(ctx context.Context, agent policy.AgentName, key string) (bot.Report, error) {
	id, err := s.store.Repeated(ctx, store.IdempotencyKey(agent, key))
	if err != nil {
		return bot.Report{}, err
	}
	report, err := s.Get(ctx, agent, id)
	for err == nil && report.SupersededBy != "" {
		report, err = s.Get(ctx, agent, report.SupersededBy)
	}
	return report, err
}

// List implements [bot.Agents].
func (s *Service) List(
	ctx context.Context, agent policy.AgentName, before int64, limit int,
) (reports []bot.Report, next int64, err error) {
	page, err := s.store.NewestPage(ctx, store.Filter{Agent: agent}, before, limit)
	if err != nil {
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
		reports = append(reports, bot.NewReport(s.policies.Current().Cards, p))
	}
	return reports, next, nil
}
