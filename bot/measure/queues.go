package measure

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Queues reads what waits for each group, at a cost that does not grow with the queue. The length comes
// from a counter. A queue's oldest proposal is only ever replaced by a later one, so each search for it starts
// where the previous search ended.
type Queues struct {
	mu   sync.Mutex
	from map[policy.GroupName]int64
}

// Read returns, for each of the policy's groups, the pending proposals in which it has a seat.
func (q *Queues) Read(
	ctx context.Context, source store.MeasureSource, rules *policy.Policy, now time.Time,
) (map[policy.GroupName]Queue, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// This is read first. If a queue is then seen empty, nothing up to last can still be waiting in it.
	last, err := source.LastSeq(ctx)
	if err != nil {
		return nil, err
	}
	if err := q.start(ctx, source, rules.GroupNames(), last); err != nil {
		return nil, err
	}
	queues, err := lengths(ctx, source, rules)
	if err != nil {
		return nil, err
	}
	for group, queue := range queues {
		oldest, err := store.Proposal{}, store.ErrNotFound
		if queue.Waiting > 0 {
			oldest, err = source.FirstPending(ctx, group, q.from[group])
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
			q.from[group] = last
		case err != nil:
			return nil, err
		default:
			q.from[group] = oldest.Seq
			queues[group] = Queue{queue.Waiting, waited(&oldest, now)}
		}
	}
	return queues, nil
}

func waited(p *store.Proposal, now time.Time) time.Duration { return max(0, now.Sub(p.CreatedAt)) }

// start sets where each new group's first search begins, so that it skips the proposals that have finished.
func (q *Queues) start(ctx context.Context, source store.MeasureSource, groups []policy.GroupName, last int64) error {
	if q.from == nil {
		q.from = map[policy.GroupName]int64{}
	}
	firstOpen := sync.OnceValues(func() (int64, error) { return source.FirstOpenSeq(ctx) })
	for _, group := range groups {
		if _, started := q.from[group]; started {
			continue
		}
		first, err := firstOpen()
		if err != nil {
			return err
		}
		q.from[group] = last
		if first != 0 {
			q.from[group] = min(first, last)
		}
	}
	return nil
}

func lengths(
	ctx context.Context, source store.MeasureSource, rules *policy.Policy,
) (map[policy.GroupName]Queue, error) {
	var keys []store.TallyKey
	queues := map[policy.GroupName]Queue{}
	groupOf := map[store.TallyKey]policy.GroupName{}
	for _, group := range rules.GroupNames() {
		queues[group] = Queue{}
		for _, agent := range append(rules.AgentNames(), policy.UndoAgent) {
			key := lifecycle.WaitingKey(agent, group)
			keys = append(keys, key)
			groupOf[key] = group
		}
	}
	tallies, err := source.Tallies(ctx, keys)
	for _, tally := range tallies {
		group := groupOf[tally.Key]
		queues[group] = Queue{Waiting: queues[group].Waiting + tally.Count}
	}
	return queues, err
}
