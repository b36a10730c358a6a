package engine

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/policy"
)

// Refresh returns a stored intent with its facts as they are now, given its draft.
func (d *Drafter) Refresh(ctx context.Context, draft *policy.Draft, intent policy.Intent) (policy.Intent, error) {
	if len(draft.Reads) == 0 {
		return intent, nil
	}
	facts, err := d.readFacts(ctx, draft)
	if err != nil {
		return intent, fmt.Errorf("read the facts: %w", err)
	}
	intent.Facts = facts
	return intent, nil
}

// readFacts asks the targets, all at once, for what the draft rests on.
func (d *Drafter) readFacts(ctx context.Context, draft *policy.Draft) (jsontext.Value, error) {
	replies := make([]policy.Reply, len(draft.Reads))
	reads, reading := errgroup.WithContext(ctx)
	for i, read := range draft.Reads {
		reads.Go(func() (err error) {
			if replies[i], err = d.executors[read.Executor].Read(reading, read.Path); err != nil {
				return fmt.Errorf("%s: %w", read.Name, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return compute(ctx, d.cpu, draft.Intent.Agent, func() (jsontext.Value, error) { return draft.KeepFacts(replies) })
}
