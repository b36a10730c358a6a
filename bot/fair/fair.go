// Package fair shares processor time among agents.
//
// Go's scheduler has no priorities, so the only way to keep a core free for people is not to start too much
// at once. Each agent may use half of the cores. Agents whose work has been costly share that half between them,
// so that several of them take no more than one.
package fair

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/countersign-bot/countersign/policy"
)

const (
	// costly is a threshold: after a piece of work that took longer, the agent's next one needs a shared slot too.
	costly = 20 * time.Millisecond
	// LongestBacklog is how much of an agent's work may be waiting before it is given no more.
	LongestBacklog = 10 * time.Second
)

// Shares is safe for concurrent use.
type Shares struct {
	slots  int64
	shared *semaphore.Weighted

	mu     sync.Mutex
	agents map[policy.AgentName]*share
}

type share struct {
	slots   *semaphore.Weighted
	waiting atomic.Int64
	// latest is how long the agent's latest piece of work took, and mean is a moving average.
	latest, mean atomic.Int64
}

// New divides that many cores.
func New(cores int) *Shares {
	slots := int64(max(1, cores/2))
	return &Shares{slots: slots, shared: semaphore.NewWeighted(slots), agents: map[policy.AgentName]*share{}}
}

func (s *Shares) of(agent policy.AgentName) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agents[agent] == nil {
		s.agents[agent] = &share{slots: semaphore.NewWeighted(s.slots)}
	}
	return s.agents[agent]
}

// Do runs work in the agent's share, unless ctx ends first. The work must only compute, and must not call Do.
func (s *Shares) Do(ctx context.Context, agent policy.AgentName, work func()) error {
	own := s.of(agent)
	own.waiting.Add(1)
	err := own.slots.Acquire(ctx, 1)
	own.waiting.Add(-1)
	if err != nil {
		return err
	}
	defer own.slots.Release(1)

	if time.Duration(own.latest.Load()) > costly {
		if err := s.shared.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.shared.Release(1)
	}

	started := time.Now()
	work()
	took := int64(time.Since(started))
	own.latest.Store(took)
	own.mean.Add((took - own.mean.Load()) / 8)
	return nil
}

// Costly reports whether the agent's recent work has been slow on average.
func (s *Shares) Costly(agent policy.AgentName) bool {
	return time.Duration(s.of(agent).mean.Load()) > costly
}

// Backlogged reports whether new work of the agent's would wait for longer than [LongestBacklog].
func (s *Shares) Backlogged(agent policy.AgentName) bool {
	own := s.of(agent)
	return time.Duration(own.waiting.Load()*own.mean.Load()/s.slots) > LongestBacklog
}
