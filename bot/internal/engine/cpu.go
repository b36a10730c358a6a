package engine

import (
	"cmp"
	"context"
	"runtime"

	"github.com/countersign-bot/countersign/bot/fair"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// CPU keeps each agent to its share of the processor, and lets people go first.
type CPU struct{ *fair.Shares }

// NewCPU divides this process's cores.
func NewCPU() *CPU { return &CPU{fair.New(runtime.GOMAXPROCS(0))} }

// Run does work whose cost the agent controls, in that agent's share. After an error the work may have been cut
// short, and its results must not be used.
func (c *CPU) Run(ctx context.Context, agent policy.AgentName, work func()) error {
	if isForPerson(ctx) {
		work()
		return ctx.Err()
	}
	return cmp.Or(c.Do(ctx, agent, work), ctx.Err())
}

// RunBySize is [CPU.Run] for work that grows only with the proposal's size. On a small one it need not queue.
func (c *CPU) RunBySize(ctx context.Context, p store.Proposal, work func()) error {
	if !p.Large() {
		work()
		return nil
	}
	return c.Run(ctx, p.Agent, work)
}

// compute is [CPU.Run] for work that has a result and can fail.
func compute[T any](ctx context.Context, cpu *CPU, agent policy.AgentName, work func() (T, error)) (T, error) {
	var result T
	var err error
	cutShort := cpu.Run(ctx, agent, func() { result, err = work() })
	return result, cmp.Or(cutShort, err)
}

type personKey struct{}

// ForPerson marks work that a person is waiting on. It waits for no agent's share, and goes first in the store.
func ForPerson(ctx context.Context) context.Context { return context.WithValue(ctx, personKey{}, true) }

func isForPerson(ctx context.Context) bool { return ctx.Value(personKey{}) != nil }
