package agents

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Withdraw implements [bot.Agents].
func (s *Service) Withdraw(ctx context.Context, caller bot.Caller, id policy.ID) (bot.Report, error) {
	p, err := s.updateOwn(ctx, caller, id, func(tx *engine.Tx) {
		if lifecycle.Allows(tx.State, store.Withdrawn) {
			tx.Apply(lifecycle.Withdrawn{})
		}
	})
	switch {
	case err != nil:
		return bot.Report{}, err
	case p.SupersededBy != "":
		return s.Withdraw(ctx, caller, p.SupersededBy)
	case p.State != store.Withdrawn:
		return bot.Report{}, conflict("it is too late, since the proposal is already %s", p.State)
	}
	return s.report(ctx, p)
}

func conflict(format string, args ...any) error {
	return &bot.ConflictError{Why: fmt.Sprintf(format, args...)}
}
