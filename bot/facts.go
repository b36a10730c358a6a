package bot

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// readFacts asks the targets, all at once, for what the draft rests on.
func (c *core) readFacts(ctx context.Context, draft *policy.Draft) (jsontext.Value, error) {
	replies := make([]policy.Reply, len(draft.Reads))
	reads, ctx := errgroup.WithContext(ctx)
	for i, read := range draft.Reads {
		reads.Go(func() (err error) {
			if replies[i], err = c.Executors[read.Executor].Read(ctx, read.Path); err != nil {
				return fmt.Errorf("%s: %w", read.Name, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return draft.KeepFacts(replies)
}

// draft drafts a request with its facts. If they cannot be read, it can only be denied.
func (c *core) draft(ctx context.Context, request policy.Request) (*policy.Draft, error) {
	draft, err := c.Policy.Draft(request)
	if err != nil || len(draft.Reads) == 0 {
		return draft, err
	}
	if request.Facts, err = c.readFacts(ctx, draft); err != nil {
		draft.Unread(err)
		return draft, nil
	}
	return c.Policy.Draft(request)
}

// refreshed returns a stored intent with its facts as they are now, and its draft.
func (c *core) refreshed(ctx context.Context, p store.Proposal, intent policy.Intent) (policy.Intent, *policy.Draft, error) {
	draft := c.redraft(p, intent)
	if len(draft.Reads) == 0 {
		return intent, draft, nil
	}
	facts, err := c.readFacts(ctx, draft)
	if err != nil {
		return intent, draft, fmt.Errorf("read the facts: %w", err)
	}
	intent.Facts = facts
	return intent, c.redraft(p, intent), nil
}
