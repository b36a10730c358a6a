package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// Refresh returns a stored intent with its facts as they are now, given its draft.
func (d *Drafter) Refresh(ctx context.Context, draft *policy.Draft, intent policy.Intent) (policy.Intent, error) {
	if !draft.HasFacts {
		return intent, nil
	}
	facts, err := d.readFacts(ctx, draft)
	if err != nil {
		return intent, fmt.Errorf("read the facts: %w", err)
	}
	intent.Facts = facts
	return intent, nil
}

// factReply is what came of one read.
type factReply struct {
	read  policy.Read
	reply policy.Reply
	err   error
}

// readFacts asks the targets for what the draft rests on. Each read starts as soon as the facts that it needs are
// known. However long the chain, all of it gets one time-out.
func (d *Drafter) readFacts(ctx context.Context, draft *policy.Draft) (jsontext.Value, error) {
	if !draft.HasFacts {
		return jsontext.Value("{}"), nil
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	reading, cancel := context.WithTimeout(ctx, d.factsTimeout(draft))
	defer cancel()

	agent := draft.Intent.Agent
	facts := draft.FactReader(ctx)
	replies := make(chan factReply)
	abandoned := make(chan struct{})
	defer close(abandoned)

	reads, err := compute(ctx, d.cpu, agent, facts.Next)
	for outstanding := 0; err == nil; outstanding-- {
		for _, read := range reads {
			if d.beforeRead != nil {
				d.beforeRead()
			}
			readers.Go(func() {
				reply, err := d.executors[read.Executor].Read(reading, read.Query)
				select {
				case replies <- factReply{read, reply, err}:
				case <-abandoned:
				}
			})
		}
		outstanding += len(reads)
		if outstanding == 0 {
			return compute(ctx, d.cpu, agent, facts.Facts)
		}
		next := <-replies
		reads, err = compute(ctx, d.cpu, agent, func() ([]policy.Read, error) { return next.handTo(facts) })
	}
	return nil, err
}

// handTo returns the reads that the reply makes possible.
func (r factReply) handTo(facts *policy.FactReader) ([]policy.Read, error) {
	if r.err != nil {
		return nil, fmt.Errorf("%s: %w", r.read.Name(), r.err)
	}
	if err := facts.Take(r.read, r.reply); err != nil {
		return nil, err
	}
	return facts.Next()
}

// factsTimeout is the longest time-out of the executors that the facts come from.
func (d *Drafter) factsTimeout(draft *policy.Draft) (timeout time.Duration) {
	for _, executor := range draft.FactExecutors() {
		timeout = max(timeout, d.executors.Terms(executor).Timeout)
	}
	return timeout
}
