package lifecycle

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// ChangesSharedCard implements [store.Rules].
func (Rules) ChangesSharedCard(before, after *store.Proposal) bool {
	return before.Revision != after.Revision || before.Done() != after.Done() ||
		!slices.Equal(before.SharedIn, after.SharedIn)
}

// UpdateSharedCard implements [store.Rules].
func (Rules) UpdateSharedCard(shared *store.SharedCard, before, after *store.Proposal) []store.Job {
	shared.Revision++
	shared.Waiting += oneIf(after.State == store.Pending) - oneIf(before.State == store.Pending)
	shared.Open += oneIf(!after.Done()) - oneIf(!before.Done())
	jobs, _ := postShared(shared, after.Agent, after.ChangedAt, func(p *posting) { // neither step can fail
		p.refresh()
		if after.State == store.Pending {
			p.reach(after.SharedIn)
		}
	})
	return jobs
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// ApplyToShared returns what must be committed for an event of a shared card.
func ApplyToShared(shared store.SharedCard, agent policy.AgentName, now time.Time, e CardEvent) (store.Change, error) {
	jobs, err := postShared(&shared, agent, now, e.change)
	return store.Change{SharedCards: []store.SharedCard{shared}, Jobs: jobs}, err
}

// RemindOnShared reminds once for all the items of a card, whose reminders fall due together.
func RemindOnShared(
	shared store.SharedCard, agent policy.AgentName, channels []policy.Channel, due, now time.Time,
) store.Change {
	const together = time.Minute // one sweep may find only some of them due
	if shared.RemindedAt.After(due.Add(-together)) {
		return store.Change{}
	}
	shared.RemindedAt = now
	jobs, _ := postShared(&shared, agent, now, func(p *posting) { p.remind(channels) }) // that cannot fail
	return store.Change{SharedCards: []store.SharedCard{shared}, Jobs: jobs}
}

func postShared(
	shared *store.SharedCard, agent policy.AgentName, now time.Time, change func(*posting),
) ([]store.Job, error) {
	p := posting{
		cards: shared.Cards, revision: shared.Revision,
		waiting: shared.Waiting > 0, done: shared.Open == 0, changedAt: now,
	}
	change(&p)
	shared.Cards = p.cards
	for i := range p.jobs {
		p.jobs[i].SharedCard = shared.ID
		p.jobs[i].Agent = agent
		p.jobs[i].CreatedAt = now
	}
	return p.jobs, p.err
}
