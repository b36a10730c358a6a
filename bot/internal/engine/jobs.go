package engine

import (
	"context"

	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

// JobHandler does one outbox job. It returns nil only once the job is finished in the store.
type JobHandler func(context.Context, *Snapshot, *outbox.Task) error

// Handle runs each job under the policy that is in force at the time. A lane outlasts any one policy.
func (p *Policies) Handle(handler JobHandler) func(context.Context, *outbox.Task) error {
	return func(ctx context.Context, task *outbox.Task) error {
		return p.Do(func(snap *Snapshot) error { return handler(ctx, snap, task) })
	}
}

// ProposalOf returns a job's proposal. It reads the database only if the outbox had no copy.
func (r Records) ProposalOf(ctx context.Context, task *outbox.Task) (store.Proposal, error) {
	if task.Snapshot != nil {
		return *task.Snapshot, nil
	}
	return r.store.Proposal(ctx, task.Proposal)
}
