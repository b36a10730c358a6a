package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Judgement is a draft that is ready to be judged. Its expressions have run outside the writer's lock, on the
// records as they were a moment before. Under the lock it checks that those still hold, and adds up the budgets.
type Judgement struct {
	policy.Evaluation
	drafter  *Drafter
	cooldown cooldown
	// givers holds, by grant, the authority of those who opened them.
	givers map[policy.ID]Authority
}

// Reevaluate runs the rules again on another history.
func (j *Judgement) Reevaluate(ctx context.Context, now time.Time, history policy.History) error {
	j.cooldown = cooldown{}
	return j.drafter.cpu.Run(ctx, j.Intent.Agent, func() { j.Evaluation = j.Evaluate(now, history) })
}

// JudgeNew gives the verdict on a proposal that is being made. A pause denies it.
func (j *Judgement) JudgeNew(tx *Tx, situation policy.Situation) policy.Verdict {
	verdict := j.withOpenGrant(tx, situation, j.verdict(tx, situation, nil))
	if pause := tx.Pause(); pause != nil && verdict.Outcome != policy.Deny {
		text := fmt.Sprintf("An operator has paused %s.", pause.Scope)
		return verdict.Denied(policy.Reason{Cause: policy.Paused, Text: text})
	}
	return verdict
}

// JudgeAgain gives the verdict on a stored proposal. It keeps the usage that the proposal was admitted on: later
// proposals were measured against it, and must not push it over a limit.
func (j *Judgement) JudgeAgain(tx *Tx) policy.Verdict {
	situation := policy.Situation{History: tx.Verdict.Past(), Escalations: tx.Steps()}
	return j.withOwnGrant(tx, situation, j.verdict(tx, situation, nil))
}

// verdict reads the budgets that the situation lacks. It leaves out what a predecessor holds of them, since that
// is released as the predecessor is replaced.
func (j *Judgement) verdict(tx *Tx, situation policy.Situation, predecessor *store.Proposal) policy.Verdict {
	j.checkMarks(tx)
	j.checkCooldown(tx)
	if tx.Err == nil {
		entry := cmp.Or(j.Plan.Glob, j.Intent.Action)
		situation.Unsettled, tx.Err = tx.View.Unsettled(entry, j.Intent.Resource)
	}
	if situation.History.Used == nil {
		situation.History.Used = map[string]int64{}
	}
	for _, charge := range j.Charges() {
		if _, known := situation.History.Used[charge.Limit]; !known {
			situation.History.Used[charge.Limit] = tx.used(charge) - shareOf(predecessor, charge)
		}
	}
	return j.Judge(situation)
}

func (tx *Tx) used(charge policy.Charge) int64 {
	keys := store.UsageKeys(charge.Budget, charge.Window, tx.Now)
	if charge.Exact != charge.Budget && tx.IsSet(store.MigratedFlag(charge.Exact)) {
		keys = append(keys, store.UsageKeys(charge.Exact, charge.Window, tx.Now)...)
	}
	return int64(tx.sum(keys))
}

// AddNeeds names the counters, flags and marks that judging will most likely read.
func (j *Judgement) AddNeeds(needs *store.Needs, now time.Time) {
	if j.ReadsMarks {
		needs.Marks = append(needs.Marks, holderOf(j.Intent))
	}
	for _, scope := range j.GrantScopes() {
		needs.GrantScopes = append(needs.GrantScopes, scope.Key)
	}
	for _, charge := range j.Charges() {
		needs.Tallies = append(needs.Tallies, store.UsageKeys(charge.Budget, charge.Window, now)...)
		if charge.Exact != charge.Budget {
			needs.Markers = append(needs.Markers, store.MigratedFlag(charge.Exact))
		}
	}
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
