package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A budget's counter is named by a digest, so budgets are found through the latest proposals that were charged.
const (
	chargesRead  = 500
	budgetsShown = 10
)

// Limits returns the limits that are the viewer's business, with the budgets that proposals they may see have used.
func (r *Reader) Limits(ctx context.Context, viewer policy.Account) (bot.Limits, error) {
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	limits := snap.Policy.PurviewOf(who.Groups).Limits()
	charged, err := r.latelyCharged(ctx, snap, who, limits)
	if err != nil {
		return bot.Limits{}, err
	}

	shown := bot.Limits{Partial: charged.Next != 0, GroupsUnknown: snap.Access.MayMissSome(who)}
	for _, limit := range limits {
		charges := fullestFirst(limit, charged.Proposals)
		var budgets []card.Budget
		for _, latest := range charges[:min(len(charges), budgetsShown)] {
			budget, err := r.budget(ctx, snap, limit, latest)
			if err != nil {
				return bot.Limits{}, err
			}
			if budget.Used != 0 || len(limit.Per) == 0 {
				budgets = append(budgets, budget)
			}
		}
		shown.Limits = append(shown.Limits, card.LimitInUse(limit, budgets, max(0, len(charges)-budgetsShown)))
	}
	return shown, nil
}

func (r *Reader) latelyCharged(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, limits []policy.Limit,
) (store.Found, error) {
	search := store.Search{Filter: snap.Access.VisibleTo(who), Charged: true, Limit: chargesRead}
	var longest policy.Period
	for _, limit := range limits {
		if len(limit.Per) > 0 {
			search.Actions = append(search.Actions, limit.Actions...)
			longest = max(longest, limit.Window)
		}
	}
	if search.Actions == nil {
		return store.Found{}, nil
	}
	search.From = snap.Now().Add(-time.Duration(longest))
	return r.Store.Search(ctx, search)
}

// latestCharge is the latest charge to one budget.
type latestCharge struct {
	policy.Charge
	by policy.ID // empty for a limit's sole budget
}

// fullestFirst ranks a limit's budgets by what they held after their latest charge.
func fullestFirst(limit policy.Limit, latestFirst []store.Proposal) (charges []latestCharge) {
	if len(limit.Per) == 0 {
		return []latestCharge{{Charge: policy.Charge{Budget: limit.SoleBudget()}}}
	}
	seen := map[policy.Digest]bool{}
	for _, p := range latestFirst {
		for _, charge := range p.Verdict.Charges {
			if charge.Limit == limit.Name && charge.Counted && !seen[charge.Budget] {
				seen[charge.Budget] = true
				charges = append(charges, latestCharge{charge, p.ID})
			}
		}
	}
	slices.SortStableFunc(charges, func(a, b latestCharge) int { return cmp.Compare(b.Used+b.Amount, a.Used+a.Amount) })
	return charges
}

// budget reads the counters that the next proposal would be judged by.
func (r *Reader) budget(
	ctx context.Context, snap *engine.Snapshot, limit policy.Limit, latest latestCharge,
) (card.Budget, error) {
	used, err := r.Store.Sum(ctx, store.UsageKeys(latest.Budget, limit.Window, snap.Now()))
	if err != nil || latest.by == "" {
		return card.SoleBudget(limit, used), err
	}
	p, err := r.Store.Proposal(ctx, latest.by)
	return snap.Pages.BudgetOf(limit, used, p), err
}
