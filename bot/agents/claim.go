package agents

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/internal/reservation"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// reportWithin is how long after its claim an agent has to report the outcome.
const reportWithin = 15 * time.Minute

// Claim implements [bot.Agents].
func (s *Service) Claim(
	ctx context.Context, caller bot.Caller, id policy.ID, args jsontext.Value,
) (bot.Report, error) {
	p, err := s.loadOwn(ctx, caller, id)
	if err != nil {
		return bot.Report{}, err
	}
	checkRate := sync.OnceValue(func() error { return s.checkRate(caller.Agent) })
	c := claim{caller: caller, seen: p, args: args, checkRate: checkRate}
	return engine.Under(s.policies, func(snap *engine.Snapshot) (bot.Report, error) { return s.claim(ctx, snap, c) })
}

// claim is an agent's request to run a proposal itself.
type claim struct {
	caller bot.Caller
	seen   store.Proposal // as it was read before the transaction
	args   jsontext.Value
	// checkRate counts once, however often the transaction runs.
	checkRate func() error

	// These are set if the proposal was claimable when it was read.
	preflight *reservation.Preflight
	sameArgs  bool
}

func (s *Service) claim(ctx context.Context, snap *engine.Snapshot, c claim) (_ bot.Report, err error) {
	if c.seen.Claimable() {
		if c.preflight, err = s.checker.Preflight(ctx, snap, c.seen); err != nil {
			return bot.Report{}, err
		}
		err = s.cpu.Run(ctx, c.seen.Agent, func() { c.sameArgs = policy.SameArgs(c.preflight.Intent.Args, c.args) })
		if err != nil {
			return bot.Report{}, err
		}
	}

	var refusal *policy.Refusal
	p, err := snap.Records.UpdateNeeding(ctx, c.seen.ID, engine.DecisionNeeds(c.seen), func(tx *engine.Tx) {
		if err := checkSession(snap, tx.View, c.caller); err != nil {
			tx.Fail(err)
			return
		}
		if refusal = c.check(tx); refusal != nil {
			tx.Fail(c.checkRate()) // each refusal is an audit entry
			tx.Apply(lifecycle.Refused{Ground: refusal.Ground})
			return
		}
		c.preflight.Reserve(tx, reportWithin)
		if tx.Err != nil {
			tx.Err = fmt.Errorf("%w: %w", bot.ErrNotNow, tx.Err)
		}
	})
	if err != nil {
		return bot.Report{}, err
	}
	if refusal != nil {
		return bot.Report{}, &bot.ConflictError{Why: refusal.Text}
	}
	// The approval may be used up, so the agent must get its answer.
	report, err := s.report(context.WithoutCancel(ctx), p)
	if p.State != store.Executing {
		return bot.Report{}, &bot.ConflictError{Why: report.Message()}
	}
	return report, err
}

func (c claim) check(tx *engine.Tx) *policy.Refusal {
	switch {
	case !tx.Plan.Caller:
		return policy.Refuse(engine.NotApplicable, "Countersign runs this action itself, so there is nothing to claim")
	case slices.ContainsFunc(tx.Attempts, lifecycle.EndedByRestore):
		return policy.Refuse(measure.DuplicateClaim,
			"the database was restored from an earlier copy, and it may have run since, so it must not be run now")
	case len(tx.Attempts) > 0:
		return policy.Refuse(measure.DuplicateClaim, "it has been claimed already, and must not be run again")
	case tx.State == store.Approved && tx.AwaitsStep:
		return policy.Refuse(engine.NotApplicable, "it can be claimed only once step %d has succeeded", tx.Step-1)
	case tx.Done():
		why := fmt.Sprintf("it is %s, and only what is approved can be claimed. %s", tx.State, tx.Note)
		return policy.Refuse(engine.NotApplicable, "%s", strings.TrimRight(why, ". "))
	case !tx.Claimable() || !c.seen.Claimable():
		return policy.Refuse(engine.NotApplicable, "it is %s, and only what is approved can be claimed", c.seen.State)
	case c.preflight.Intact(tx) && !c.sameArgs:
		return policy.Refuse(measure.ArgsMismatch, "these are not the arguments that were approved; "+
			"run exactly those in the proposal's args, or propose again")
	default:
		return nil
	}
}
