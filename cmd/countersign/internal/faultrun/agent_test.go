//go:build linux

package faultrun

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	agents = 16
	// mostUnread holds the agents back while the reviewers are behind.
	mostUnread = 500
)

// load proposes every job, and sets each fault off in its turn. It returns once all have been healed.
func (r *run) load(ctx context.Context, faults map[int][]fault) {
	var working sync.WaitGroup
	defer working.Wait()
	next := make(chan *job)
	defer close(next)
	for range agents {
		working.Go(func() {
			for j := range next {
				if r.propose(ctx, j); j.repeated {
					r.propose(ctx, j)
				}
			}
		})
	}
	for n, j := range r.jobs {
		if !await(ctx, *limit, func() bool { return len(r.chat.unread) < mostUnread }) || ctx.Err() != nil {
			return
		}
		for _, f := range faults[n] {
			f.lane.Lock() // the load waits with it, or the last faults would find nothing to hit
			working.Go(func() {
				defer f.lane.Unlock()
				r.strike(ctx, f)
			})
		}
		if next <- j; n%10_000 == 9_999 {
			r.Logf("%d proposed", n+1)
		}
	}
}

// propose tries one replica after another under the same key, until one acknowledges.
func (r *run) propose(ctx context.Context, j *job) {
	args, _ := json.Marshal(j.args) // numbers and a string
	for p := r.replicas.any(ctx); p != nil; p = r.replicas.any(ctx) {
		p.inFlight.Add(1)
		answer, err := p.agent.Propose(ctx, client.Request{Action: j.action(), Args: args}, client.Options{Key: strconv.Itoa(j.args.Job)})
		p.inFlight.Add(-1)
		switch refusal, refused := errors.AsType[*client.Error](err); {
		case err == nil:
			r.acknowledged(j, answer)
			return
		case !refused:
			r.count("proposals: tries unanswered")
		case refusal.Status == http.StatusServiceUnavailable:
			r.count("proposals: tries refused with 503")
			p.replica.refusals.Add(1)
		default:
			r.breach(wrongAnswer, "job %d: %v", j.args.Job, err)
			return
		}
		if !p.replica.isolated.Load() {
			pause(ctx, 50*time.Millisecond)
		}
	}
}

func (r *run) acknowledged(j *job, p client.Proposal) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.id == "" {
		r.count("proposals: acknowledged")
	}
	if j.id, j.digest = cmp.Or(j.id, p.ID), cmp.Or(j.digest, p.Digest); j.id != p.ID {
		r.breach(twoProposals, "job %d was acknowledged as %s and as %s", j.args.Job, j.id, p.ID)
	}
}
