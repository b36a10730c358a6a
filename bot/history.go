package bot

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// judgement is a draft that is ready to be judged. Its CEL has run outside the writer's lock, on the records as
// they were a moment before. Under the lock, [edit.judge] checks that they still hold and adds up the budgets.
type judgement struct {
	core *core
	policy.Evaluation
	cooldown cooldown
}

// judge gives the verdict. It reads the budgets that the situation lacks, and leaves out what a predecessor
// holds of them, which is released as it is replaced.
func (e *edit) judge(j *judgement, situation policy.Situation, predecessor *store.Proposal) policy.Verdict {
	e.checkCooldown(j)
	if e.err == nil {
		situation.Unsettled, e.err = e.view.Unsettled(j.Intent.Action, j.Intent.Resource)
	}
	if situation.History.Used == nil {
		situation.History.Used = map[string]int64{}
	}
	for _, charge := range j.Charges() {
		if _, known := situation.History.Used[charge.Limit]; !known {
			situation.History.Used[charge.Limit] = e.used(charge) - shareOf(predecessor, charge)
		}
	}
	return j.Judge(situation)
}

// judgeAgain keeps the usage that the proposal was admitted on: those that came later were measured against
// it, and must not push it over a limit in turn.
func (e *edit) judgeAgain(j *judgement) policy.Verdict {
	return e.judge(j, policy.Situation{History: e.Verdict.Past(), Escalations: e.Steps()}, nil)
}

func (e *edit) used(charge policy.Charge) int64 {
	keys := store.UsageKeys(charge.Budget, charge.Window, e.now)
	if charge.Exact != charge.Budget && e.isSet(store.MigratedFlag(charge.Exact)) {
		keys = append(keys, store.UsageKeys(charge.Exact, charge.Window, e.now)...)
	}
	sum, err := e.view.Sum(keys)
	e.err = errors.Join(e.err, err)
	return int64(sum)
}

// usageKeys names the counters and flags that judging will most likely read.
func (j *judgement) usageKeys(now time.Time) (keys []store.TallyKey, flags []store.MarkerKey) {
	for _, charge := range j.Charges() {
		keys = append(keys, store.UsageKeys(charge.Budget, charge.Window, now)...)
		if charge.Exact != charge.Budget {
			flags = append(flags, store.MigratedFlag(charge.Exact))
		}
	}
	return keys, flags
}

// shareOf returns what a waiting proposal, which may be nil, holds of the charge's budget.
func shareOf(p *store.Proposal, charge policy.Charge) int64 {
	if p == nil {
		return 0
	}
	for _, own := range p.Verdict.Charges {
		if own.Counted && (own.Budget == charge.Budget || own.Budget == charge.Exact) {
			return own.Amount
		}
	}
	return 0
}

// meetsNewCounterparty needs no lock, since admitting a proposal changes no counterparty.
func (c *core) meetsNewCounterparty(ctx context.Context, draft *policy.Draft) (bool, error) {
	keys := make([]store.TallyKey, len(draft.Counterparties))
	for i, party := range draft.Counterparties {
		keys[i] = store.CounterpartyKey(party)
	}
	known, err := c.Store.AllSet(ctx, keys)
	return !known, err
}

// session is when an agent's session last proposed, for policies that read history.idle.
type session struct {
	key  store.TimeCursor // empty if the policy does not
	last time.Time        // zero if it never has
}

func (c *core) readSession(ctx context.Context, draft *policy.Draft, name string) (s session, err error) {
	if draft.ReadsIdle {
		s.key = store.SessionCursor(draft.Intent.Agent, name)
		s.last, err = c.Store.Time(ctx, s.key)
	}
	return s, err
}

func (s session) idle(now time.Time) time.Duration {
	if s.last.IsZero() {
		return policy.Never
	}
	return max(0, now.Sub(s.last))
}
