package agents

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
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
