package ask

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
)

// AskBatch is [Question.Ask] for several items, which take the place of the request's action and arguments.
func (q Question) AskBatch(ctx context.Context, items []client.Item, inOrder bool) (client.Batch, error) {
	ctx, cancel := q.withWaitLimit(ctx)
	defer cancel()
	request := client.BatchRequest{
		Items: items, InOrder: inOrder,
		OnBehalfOf: q.Request.OnBehalfOf, Session: q.Request.Session,
		Why: q.Request.Why, Evidence: q.Request.Evidence, Doubts: q.Request.Doubts,
	}
	b, err := send(ctx, q.Gate.ProposeBatch, request, q.Key)
	if err != nil || b.Ready() || q.Wait == 0 {
		return b, err
	}

	fmt.Fprintln(q.Progress, card.Visible(fmt.Sprintf("Waiting up to %s for %s. %s", q.Wait, NameOf(b), b.Message)))
	ready, err := q.Gate.WaitBatch(ctx, b)
	switch {
	case err == nil:
		return ready, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return q.withdrawBatch(ctx, b, err)
}

// withdrawBatch returns an error that says why it withdrew. That is nil only if all turns out to have run meanwhile.
func (q Question) withdrawBatch(ctx context.Context, b client.Batch, why error) (client.Batch, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	latest, err := q.Gate.WithdrawBatch(ctx, b.ID)
	switch {
	case err != nil:
		return b, errors.Join(why, fmt.Errorf("%s could not be withdrawn, and may still be open: %w", NameOf(b), err))
	case latest.Ran():
		return latest, nil
	}
	return latest, errors.Join(fmt.Errorf("what had not started was withdrawn: %w", why), BatchError(latest))
}

// NameOf returns "batch ID" or "plan ID".
func NameOf(b client.Batch) string {
	if b.InOrder {
		return "plan " + b.ID
	}
	return "batch " + b.ID
}

// BatchError describes, as an error, a batch that has not run in full. It has a line for each item that has not run.
func BatchError(b client.Batch) error {
	lines := []string{fmt.Sprintf("%s has not run in full. %s", NameOf(b), b.Message)}
	for i, p := range b.Proposals {
		if !p.Ran() {
			lines = append(lines, fmt.Sprintf("item %d: %v", i+1, StateError(p)))
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}
