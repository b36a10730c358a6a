package bot

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/policy"
)

// readFacts asks the targets, all at once, for what the draft rests on.
func (c *core) readFacts(whole context.Context, draft *policy.Draft) (jsontext.Value, error) {
	replies := make([]policy.Reply, len(draft.Reads))
	reads, ctx := errgroup.WithContext(whole)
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
	var facts jsontext.Value
	var err error
	cutShort := c.compute(whole, draft.Intent.Agent, func() { facts, err = draft.KeepFacts(replies) })
	return facts, cmp.Or(cutShort, err)
}

// draft drafts a request with its facts. If they cannot be read, it can only be denied.
func (c *core) draft(ctx context.Context, request policy.Request) (*policy.Draft, error) {
	draft, err := c.draftOnce(ctx, request)
	if err != nil || len(draft.Reads) == 0 {
		return draft, err
	}
	if request.Facts, err = c.readFacts(ctx, draft); err != nil {
		draft.Unread(err)
		return draft, nil
	}
	return c.draftOnce(ctx, request)
}

func (c *core) draftOnce(ctx context.Context, request policy.Request) (draft *policy.Draft, err error) {
	cutShort := c.compute(ctx, request.Agent, func() { draft, err = c.Policy.Draft(ctx, request) })
	return draft, cmp.Or(cutShort, err)
}

// refreshed returns a stored intent with its facts as they are now, given its draft.
func (c *core) refreshed(ctx context.Context, draft *policy.Draft, intent policy.Intent) (policy.Intent, error) {
	if len(draft.Reads) == 0 {
		return intent, nil
	}
	facts, err := c.readFacts(ctx, draft)
	if err != nil {
		return intent, fmt.Errorf("read the facts: %w", err)
	}
	intent.Facts = facts
	return intent, nil
}
