//go:build linux

package faultrun

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	noisyToken = "the-fault-run-s-noisy-agent-token"
	// mostNoisy is how many requests the noisy agent has in flight at most.
	mostNoisy = 4
)

// noise is a request that is meant to be hard on the gate. The policy lets none of them run.
type noise struct {
	name   string
	action string
	args   func() string
}

var noises = []noise{
	{"large requests", "noise.text", func() string { return text(250_000) }},
	{"requests past max_body", "noise.text", func() string { return text(1_100_000) }},
	{"lists of the wrong type", "noise.list", func() string { return list(50_000, `"%d"`) }},
	{"lists under a quadratic rule", "noise.list", func() string { return list(1_500, `%d`) }},
	{"deep filters", "noise.filter", func() string { return filter(16) }},
}

func text(size int) string { return `{"text": "` + strings.Repeat("x", size) + `"}` }

func list(length int, format string) string {
	items := make([]string, length)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return `{"items": [` + strings.Join(items, ",") + `]}`
}

// filter nests a schema whose two branches both lead into the next level.
func filter(depth int) string {
	return `{"filter": ` + strings.Repeat(`{"op": "and", "of": [`, depth) + `"leaf"` + strings.Repeat(`]}`, depth) + `}`
}

// makeNoise sends a burst that is bounded in count, and so in the disk and processor time that it takes.
func (r *run) makeNoise(n noise) injection {
	return func(ctx context.Context, _ func()) bool {
		request := client.Request{Action: n.action, Args: []byte(n.args())}
		var answered atomic.Bool
		var burst sync.WaitGroup
		for range min(mostNoisy, 1+len(r.jobs)/1000) {
			burst.Go(func() {
				if r.sendNoise(ctx, n, request) {
					answered.Store(true)
				}
			})
		}
		burst.Wait()
		return answered.Load()
	}
}

var fairRefusals = map[int]bool{
	http.StatusBadRequest: true, http.StatusRequestEntityTooLarge: true, http.StatusUnprocessableEntity: true,
	http.StatusTooManyRequests: true,
}

// sendNoise reports whether the gate turned the request down.
func (r *run) sendNoise(ctx context.Context, n noise, request client.Request) bool {
	p := r.replicas.any(ctx)
	if p == nil {
		return false
	}
	answer, err := p.ask(ctx, func(ctx context.Context, _ *client.Client) (client.Proposal, error) {
		return p.noisyAgent.Propose(ctx, request, client.Options{Key: rand.Text()})
	})
	switch {
	case unclear(err):
		r.count("noise: unanswered, or refused with 503")
		return false
	case err == nil && answer.State == client.Denied:
		r.count("noise: denied")
	case fairRefusals[statusOf(err)]:
		r.count(fmt.Sprintf("noise: refused with %d", statusOf(err)))
	default:
		r.breach(wrongAnswer, "%s: state %q, error %v", n.name, answer.State, err)
	}
	return true
}
