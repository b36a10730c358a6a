package bot

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// router gives each job to its worker, under the policy that is in force when the job runs.
type router struct {
	snapshots *snapshots
	slots     map[policy.ExecutorName]*semaphore.Weighted
}

func newRouter(s *snapshots) router {
	r, c := router{s, map[policy.ExecutorName]*semaphore.Weighted{}}, s.current()
	for name := range c.Executors {
		r.slots[name] = semaphore.NewWeighted(int64(c.concurrency(name)))
	}
	return r
}

func (r router) route(job store.Job) outbox.Route {
	route := r.routeUnder(r.snapshots.current(), job)
	// A lane keeps its handler for longer than any policy lasts.
	route.Handle = func(ctx context.Context, task *outbox.Task) error {
		return r.snapshots.do(func(c *core) error { return r.routeUnder(c, task.Job).Handle(ctx, task) })
	}
	return route
}

func (r router) routeUnder(c *core, job store.Job) outbox.Route {
	switch job.Kind {
	case store.Dispatch:
		return dispatcher{c, r.slots}.route(job)
	case store.Verify:
		return verifier{c}.route(job)
	case store.CallBack:
		return herald{c}.route(job)
	default:
		return courier{c}.route(job)
	}
}

// recordEffect is editNeeding for what has already happened outside. That must be kept whichever policy is
// in force, even one that this replica cannot load. So decide must not use the policy.
func (c *core) recordEffect(ctx context.Context, id policy.ID, needs store.Needs, decide func(*edit)) error {
	latest := *c.snapshots.current()
	latest.Store.underAnyPolicy = true
	_, err := latest.editNeeding(context.WithoutCancel(ctx), id, needs, decide)
	return err
}
