package agents

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/aside"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Wait implements [bot.Agents].
func (s *Service) Wait(
	ctx context.Context, caller bot.Caller, id policy.ID, patience time.Duration, slot bot.ReadSlot,
) (report *bot.Report, err error) {
	deadline := s.clock.Now().Add(patience)
	for report == nil && err == nil {
		if err := slot.Begin(ctx); err != nil {
			return nil, err
		}
		// The watches start before the reading, so that no change falls in between.
		done, stopProposal := s.waiters.proposals.watch(id)
		over, stopSession := s.waiters.sessions.watch(caller.Session)
		var sleep time.Duration
		aside.Run(func() {
			var p store.Proposal
			p, err = s.loadOwn(ctx, caller, id)
			switch {
			case err != nil:
			case p.SupersededBy != "":
				id = p.SupersededBy
			case lifecycle.Ready(p) || s.isOutOfPatience(deadline):
				report = new(bot.Report)
				*report, err = s.report(ctx, p)
			default:
				sleep = min(s.clock.Until(deadline), s.clock.Until(p.DueAt))
			}
		})
		if report == nil {
			slot.End()
		}
		if sleep > 0 {
			err = s.waiters.sleep(ctx, done, over, sleep)
		}
		stopProposal()
		stopSession()
	}
	return report, err
}

func (s *Service) isOutOfPatience(deadline time.Time) bool {
	return !s.clock.Now().Before(deadline) || s.waiters.closing()
}
