// Package ask is what the agents' commands share: propose, wait, withdraw when giving up, and claim.
package ask

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
)

// grace is how long a call may still take once the command has been told to stop.
const grace = 3 * time.Second

// Question is one request to the gate.
type Question struct {
	Gate    *client.Client
	Request client.Request
	Key     string
	// Place is where the caller works. Only [Claim] uses it.
	Place Place
	// Wait is how long to wait before withdrawing. At zero, the proposal is left as it stands.
	Wait time.Duration
	// Progress is told what is being waited for.
	Progress io.Writer
}

// Ask proposes and waits. If it cannot wait to the end, it withdraws the proposal. After an error, the
// proposal is as it was last seen, or zero if none is known.
func (q Question) Ask(ctx context.Context) (client.Proposal, error) {
	ctx, cancel := q.withWaitLimit(ctx)
	defer cancel()
	p, err := q.propose(ctx)
	if err != nil {
		return p, err
	}
	return q.await(ctx, p)
}

func (q Question) withWaitLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if q.Wait == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, q.Wait, fmt.Errorf("the wait of %s ran out", q.Wait))
}

func (q Question) propose(ctx context.Context) (client.Proposal, error) {
	return send(ctx, q.Gate.Propose, q.Request, q.Key)
}

// send proposes one action or a batch.
func send[Request, Reply any](
	ctx context.Context, propose func(context.Context, Request, client.Options) (Reply, error),
	request Request, key string,
) (reply Reply, err error) {
	if ctx.Err() != nil {
		return reply, fmt.Errorf("nothing was proposed: %w", context.Cause(ctx))
	}
	call, cancel := withGrace(ctx) // wait for the reply: without its id, the proposal could not be withdrawn
	defer cancel()
	reply, err = propose(call, request, client.Options{Key: key})
	if _, refused := errors.AsType[*client.Error](err); err != nil && !refused {
		return reply, fmt.Errorf("the proposal was not confirmed: %w", err)
	}
	return reply, err
}

func (q Question) await(ctx context.Context, p client.Proposal) (client.Proposal, error) {
	if p.Ready() || q.Wait == 0 {
		return p, nil
	}
	fmt.Fprintln(q.Progress, card.Visible(fmt.Sprintf("Waiting up to %s for proposal %s. %s", q.Wait, p.ID, p.Message)))
	if p.URL != "" {
		fmt.Fprintln(q.Progress, card.Visible(p.URL))
	}
	ready, err := q.Gate.Wait(ctx, p)
	switch {
	case err == nil && ready.Action == p.Action:
		return ready, nil
	case err == nil:
		err = client.ErrBadReply
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return q.withdraw(ctx, p, err)
}

// withdraw withdraws the proposal, and returns an error that says why. The error is nil only if the action turns
// out to have run meanwhile.
func (q Question) withdraw(ctx context.Context, p client.Proposal, why error) (client.Proposal, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	withdrawn, err := q.Gate.Withdraw(ctx, p.ID)
	if err == nil {
		return withdrawn, fmt.Errorf("proposal %s was withdrawn, and did not run: %w", withdrawn.ID, why)
	}
	if isConflict(err) {
		if latest, err := q.Gate.Poll(ctx, p.ID, 0); err == nil && latest.Ran() {
			return latest, nil
		} else if err == nil {
			return latest, errors.Join(why, StateError(latest))
		}
	}
	return p, errors.Join(why, fmt.Errorf("proposal %s could not be withdrawn, and may still be open: %w", p.ID, err))
}

// StateError describes, as an error, a proposal that is not in the state that the command needs.
func StateError(p client.Proposal) error {
	if p.State == client.Executing { // its own message may say to run it, which is meant for whoever holds the claim
		p.Message = "It was sent or claimed already, and its outcome is not known yet. Do not repeat it."
	}
	return fmt.Errorf("proposal %s is %s. %s", p.ID, p.State, p.Message)
}

// withGrace returns a context that ends a little after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() {
		stop()
		cancel()
	}
}
