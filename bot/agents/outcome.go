package agents

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var reportedOutcomes = map[store.State]store.Outcome{
	store.Executed:      store.Accepted,
	store.Failed:        store.Declined,
	store.Indeterminate: store.Unknown,
}

// ReportOutcome implements [bot.Agents].
func (s *Service) ReportOutcome(
	ctx context.Context, caller bot.Caller, id policy.ID, state store.State, result jsontext.Value,
) (bot.Report, error) {
	outcome, known := reportedOutcomes[state]
	if !known {
		return bot.Report{}, policy.Invalid("state", "must be executed, failed or indeterminate")
	}
	if err := policy.CheckJSON(result); err != nil && len(result) > 0 {
		return bot.Report{}, policy.Invalid("result", "cannot be read: "+err.Error())
	}
	claimed, err := s.loadOwn(ctx, caller, id)
	if err != nil {
		return bot.Report{}, err
	}
	var masked policy.Result
	err = s.cpu.Run(ctx, caller.Agent, func() {
		intent, _ := claimed.Thaw()
		masked = engine.KeepResult(claimed, intent, result, policy.Scrubber{})
	})
	if err != nil {
		return bot.Report{}, err
	}

	p, err := s.updateOwn(ctx, caller, id, func(tx *engine.Tx) {
		switch {
		case !tx.Plan.Caller || len(tx.Attempts) == 0:
			tx.Fail(conflict("it has not been claimed"))
		case tx.State == store.Executing || tx.State == store.Indeterminate:
			tx.Apply(lifecycle.Answered{
				Outcome: outcome, Detail: "as the agent reports", Result: masked.JSON, Masks: masked.Masks,
			})
		case tx.Attempts[0].Outcome != outcome && tx.State != state:
			tx.Fail(conflict("it is already on record as %s", tx.State))
		}
	})
	if err != nil {
		return bot.Report{}, err
	}
	return s.report(ctx, p)
}
