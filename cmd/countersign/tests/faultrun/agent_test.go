//go:build linux

package faultrun

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	agents = 16
	// mostUnread holds the agents back while the reviewers are behind.
	mostUnread = 500
	// patience is how long an agent waits for one replica before it tries another.
	patience = 3 * time.Second
)

// traffic is the agents' work, as far as an operator can steer it.
type traffic struct {
	stopped   atomic.Bool  // no new job is begun
	proposing atomic.Int64 // jobs that are begun, and still being proposed
	claiming  atomic.Int64 // jobs that the agent has yet to run itself
}

// load proposes every job, and sets each fault off in its turn. It returns once all have been healed.
// What agents run themselves goes on in the background.
func (r *run) load(ctx context.Context, faults map[int][]fault, background *sync.WaitGroup) {
	var working sync.WaitGroup
	defer working.Wait()
	next := make(chan *job)
	defer close(next)
	for range agents {
		working.Go(func() {
			for j := range next {
				r.begin(ctx, j, background)
			}
		})
	}
	mayGoOn := func() bool { return len(r.chat.unread) < mostUnread && !r.traffic.stopped.Load() }
	for n, j := range r.jobs {
		if !await(ctx, *limit, mayGoOn) || ctx.Err() != nil {
			return
		}
		for _, f := range faults[n] {
			f.lanes.lock() // the load waits with it, or the last faults would find nothing to hit
			working.Go(func() {
				defer f.lanes.unlock()
				r.strike(ctx, f)
			})
		}
		r.traffic.proposing.Add(1)
		next <- j
		if n%10_000 == 9_999 {
			r.Logf("%d proposed", n+1)
		}
	}
}

func (r *run) begin(ctx context.Context, j *job, background *sync.WaitGroup) {
	defer r.traffic.proposing.Add(-1)
	if j.bundle != nil {
		r.beginBundle(ctx, j)
		return
	}
	id := r.propose(ctx, j)
	if j.repeated {
		id = r.propose(ctx, j)
	}
	if j.manner == claimed && id != "" {
		r.traffic.claiming.Add(1)
		background.Go(func() {
			defer r.traffic.claiming.Add(-1)
			r.runItself(ctx, j, id)
		})
	}
}

// propose tries one replica after another under the same key, until one acknowledges. It returns the proposal's id.
func (r *run) propose(ctx context.Context, j *job) string {
	args, _ := json.Marshal(j.args) // numbers and a string
	request := client.Request{Action: j.action(), Args: args}
	send := func(ctx context.Context, agent *client.Client) (client.Proposal, error) {
		return agent.Propose(ctx, request, client.Options{Key: strconv.Itoa(j.args.Job)})
	}
	answer, acknowledged := r.submit(ctx, j, send)
	if acknowledged {
		r.acknowledged(j, answer)
	}
	return answer.ID
}

func (r *run) submit(ctx context.Context, j *job, send request) (_ client.Proposal, acknowledged bool) {
	for p := r.replicas.any(ctx); p != nil; p = r.replicas.any(ctx) {
		p.inFlight.Add(1)
		answer, err := p.ask(ctx, send)
		p.inFlight.Add(-1)
		switch {
		case err == nil:
			p.replica.acknowledgements.Add(1)
			return answer, true
		case statusOf(err) == 0:
			r.count("proposals: tries unanswered")
		case statusOf(err) == http.StatusServiceUnavailable:
			r.count("proposals: tries refused with 503")
			p.replica.refusals.Add(1)
		default:
			r.breach(wrongAnswer, "job %d: %v", j.args.Job, err)
			return client.Proposal{}, false
		}
		if !p.replica.spared.Load() {
			pause(ctx, 50*time.Millisecond)
		}
	}
	return client.Proposal{}, false
}

func (r *run) acknowledged(j *job, p client.Proposal) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.receipts) == 0 {
		r.count("proposals: acknowledged")
	}
	j.receipts = append(j.receipts, receipt{p.ID, p.Digest})
}

var errTryAgain = errors.New("the replica asks for another try")

// request is one call of the agents' API.
type request func(context.Context, *client.Client) (client.Proposal, error)

func (p *process) ask(ctx context.Context, send request) (client.Proposal, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := send(ctx, p.agent)
	// The gate counts the time for which it was stopped as the agent's work. Otherwise a 429 is a wrong answer.
	if statusOf(err) == http.StatusTooManyRequests && p.freezes.Load() > 0 {
		p.replica.count("servers: 429s after a SIGSTOP")
		return answer, errTryAgain
	}
	return answer, err
}

// persist tries one replica after another, until one gives a clear answer.
func (r *run) persist(ctx context.Context, send request) (client.Proposal, error) {
	for p := r.replicas.any(ctx); p != nil; p = r.replicas.any(ctx) {
		if answer, err := p.ask(ctx, send); !unclear(err) {
			return answer, err
		}
		pause(ctx, 200*time.Millisecond)
	}
	return client.Proposal{}, ctx.Err()
}

// statusOf returns the HTTP status of a refusal, and 0 for any other error.
func statusOf(err error) int {
	if refusal, refused := errors.AsType[*client.Error](err); refused {
		return refusal.Status
	}
	return 0
}

// unclear reports whether a request failed in a way that leaves open whether it took effect.
func unclear(err error) bool {
	return err != nil && (statusOf(err) == 0 || statusOf(err) == http.StatusServiceUnavailable)
}
