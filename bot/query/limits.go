package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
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
	shown := bot.Limits{GroupsUnknown: snap.Access.MayMissSome(who)}
	for _, limit := range snap.Policy.PurviewOf(who.Groups).Limits() {
		budgets := budgetReader{store: r.Store, snap: snap, limit: limit, filter: snap.Access.VisibleTo(who)}
		use, partial, err := budgets.read(ctx)
		if err != nil {
			return bot.Limits{}, err
		}
		shown.Limits = append(shown.Limits, card.LimitInUse(limit, use))
		shown.Partial = shown.Partial || partial
	}
	return shown, nil
}

// budgetReader finds the budgets of one limit.
type budgetReader struct {
	store  *store.Store
	snap   *engine.Snapshot
	limit  policy.Limit
	filter store.Filter
}

// usedBudget is a budget's use, and the latest proposal that counts against it.
type usedBudget struct {
	used   int64
	latest policy.ID
}

// read also reports whether older proposals, which it did not reach, may be using further budgets.
func (r budgetReader) read(ctx context.Context) (_ card.LimitUse, partial bool, _ error) {
	if len(r.limit.Per) == 0 {
		used, err := r.used(ctx, r.limit.SoleBudget())
		return card.LimitUse{Budgets: []card.Budget{card.SoleBudget(r.limit, used)}}, false, err
	}
	r.filter.Actions = r.limit.Actions
	charged, err := r.store.Search(ctx, store.Search{Filter: r.filter, Charged: true, MayRun: true, Limit: chargesRead})
	if err != nil {
		return card.LimitUse{}, false, err
	}
	inUse, err := r.fullestFirst(ctx, charged.Proposals)
	if err != nil {
		return card.LimitUse{}, false, err
	}

	use := card.LimitUse{Unshown: max(0, len(inUse)-budgetsShown)}
	for _, budget := range inUse[:min(len(inUse), budgetsShown)] {
		described, err := r.describe(ctx, budget)
		if err != nil {
			return card.LimitUse{}, false, err
		}
		use.Budgets = append(use.Budgets, described)
	}
	erased := store.Search{Filter: r.filter, Erased: true, MayRun: true, From: r.windowStart(), Limit: 1}
	found, err := r.store.Search(ctx, erased)
	use.Erased = len(found.Proposals) > 0
	return use, r.stoppedInWindow(charged), err
}

func (r budgetReader) windowStart() time.Time {
	return r.snap.Now().Add(-time.Duration(r.limit.Window))
}

// mayCount reports whether the proposal's charges are held, or were spent within the window.
func (r budgetReader) mayCount(p store.Proposal) bool {
	spentAt := cmp.Or(p.ChargedAt, p.CreatedAt).Add(time.Second) // budgets are counted by the second
	return lifecycle.MayStillSend(p) || (!lifecycle.Released(p) && spentAt.After(r.windowStart()))
}

func (r budgetReader) stoppedInWindow(found store.Found) bool {
	if len(found.Proposals) == chargesRead && found.Next != 0 {
		return r.mayCount(found.Proposals[chargesRead-1])
	}
	return found.StoppedAt.After(r.windowStart())
}

// fullestFirst ranks the budgets that the proposals count against by what they hold now.
func (r budgetReader) fullestFirst(ctx context.Context, latestFirst []store.Proposal) (inUse []usedBudget, _ error) {
	seen := map[policy.Digest]bool{}
	for _, p := range latestFirst {
		for _, charge := range p.Verdict.Charges {
			if charge.Limit != r.limit.Name || !charge.Counted || seen[charge.Budget] || !r.mayCount(p) {
				continue
			}
			seen[charge.Budget] = true
			used, err := r.used(ctx, charge.Budget)
			if err != nil {
				return nil, err
			}
			if used != 0 {
				inUse = append(inUse, usedBudget{used, p.ID})
			}
		}
	}
	slices.SortStableFunc(inUse, func(a, b usedBudget) int { return cmp.Compare(b.used, a.used) })
	return inUse, nil
}

// used reads the counters that the next proposal would be judged by.
func (r budgetReader) used(ctx context.Context, budget policy.Digest) (int64, error) {
	return r.store.Sum(ctx, store.UsageKeys(budget, r.limit.Window, r.snap.Now()))
}

func (r budgetReader) describe(ctx context.Context, budget usedBudget) (card.Budget, error) {
	p, err := r.store.Proposal(ctx, budget.latest)
	if err != nil {
		return card.Budget{}, err
	}
	return r.snap.Pages.BudgetOf(r.limit, budget.used, p, r.perValues(ctx, p)), nil
}

// perValues gives nothing for a proposal that is altered, or that the policy no longer accepts.
func (r budgetReader) perValues(ctx context.Context, p store.Proposal) []string {
	intent, err := p.Thaw()
	if err != nil || len(p.Wording.Secrets) > 0 {
		return nil
	}
	draft, err := r.snap.Drafter.Redraft(ctx, p, intent)
	if err != nil {
		return nil
	}
	return draft.PerValues(r.limit.Name)
}
