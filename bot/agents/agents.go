// Package agents serves the agents' side of the gate: propose, look up, wait, withdraw, claim and report.
package agents

import (
	"context"

	"github.com/jonboulle/clockwork"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/internal/reservation"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Config is what a [Service] works with.
type Config struct {
	Policies *engine.Policies
	Store    *store.Store
	CPU      *engine.CPU
	Clock    clockwork.Clock
	// Rates holds the proposals a second that each agent may make.
	Rates map[policy.AgentName]int
}

// Service implements [bot.Agents] and [bot.Sessions].
type Service struct {
	policies *engine.Policies
	store    *store.Store
	cpu      *engine.CPU
	clock    clockwork.Clock
	checker  reservation.Checker
	limiters map[policy.AgentName]*rate.Limiter
	waiters  *waiters
}

// New returns a service. It must be told of each commit, and be run.
func New(config Config) *Service {
	s := &Service{
		policies: config.Policies,
		store:    config.Store,
		cpu:      config.CPU,
		clock:    config.Clock,
		checker:  reservation.Checker{Store: config.Store, CPU: config.CPU},
		limiters: map[policy.AgentName]*rate.Limiter{},
		waiters:  newWaiters(config.Store, config.Clock),
	}
	for agent, perSecond := range config.Rates {
		s.limiters[agent] = rate.NewLimiter(rate.Limit(perSecond), perSecond)
	}
	return s
}

// Committed wakes the waits that a commit has ended.
func (s *Service) Committed(commit store.Commit) { s.waiters.committed(commit) }

// Run wakes the waits that other replicas end. When ctx ends, every wait returns.
func (s *Service) Run(ctx context.Context) { s.waiters.run(ctx) }

// checkRate counts one request against the agent's rate.
func (s *Service) checkRate(agent policy.AgentName) error {
	if limiter := s.limiters[agent]; limiter != nil && !limiter.AllowN(s.clock.Now(), 1) {
		return &bot.RateError{PerSecond: limiter.Burst()}
	}
	return nil
}

// borrowRate counts further requests, even if that puts the agent in debt.
func (s *Service) borrowRate(agent policy.AgentName, requests int) {
	if limiter := s.limiters[agent]; limiter != nil {
		for range requests { // one at a time, since no reservation may exceed the burst
			limiter.ReserveN(s.clock.Now(), 1)
		}
	}
}

// updateOwn is for a decision that does not use the policy, and so can be made again as it is.
func (s *Service) updateOwn(
	ctx context.Context, caller bot.Caller, id policy.ID, decide func(*engine.Tx),
) (store.Proposal, error) {
	return engine.Under(s.policies, func(snap *engine.Snapshot) (store.Proposal, error) {
		return snap.Records.Update(ctx, id, func(tx *engine.Tx) {
			tx.Fail(checkSession(snap, tx.View, caller))
			if !caller.Owns(tx.Proposal) {
				tx.Fail(bot.ErrNotFound)
			}
			if tx.Err == nil {
				decide(tx)
			}
		})
	})
}

// report hands a proposal over, with how far its card has got.
func (s *Service) report(ctx context.Context, p store.Proposal) (bot.Report, error) {
	if err := s.policies.Current().Records.AddSharedMessages(ctx, &p); err != nil {
		return bot.Report{}, err
	}
	return s.handOver(ctx, p)
}

// handOver runs in the agent's share of the processor, since it masks the arguments.
func (s *Service) handOver(ctx context.Context, p store.Proposal) (report bot.Report, err error) {
	snap := s.policies.Current()
	if err := snap.RenewMarks(ctx, p); err != nil {
		return bot.Report{}, err
	}
	err = s.cpu.RunBySize(ctx, p, func() { report = bot.NewReport(snap.Cards, p) })
	return report, err
}
