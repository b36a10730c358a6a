package bot

import (
	"context"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Find returns the proposal that the agent made under an idempotency key, or its newest successor. It
// makes none: the error for an unused key is ErrNotFound.
func (a *Agents) Find(ctx context.Context, agent policy.AgentName, key string) (Report, error) {
	keyed := repeatKey("key", agent, key)
	var repeat *store.Repeat
	err := a.snapshots.config.Store.Write(ctx, store.Needs{Repeats: []store.RepeatKey{keyed}}, func(view *store.View) (_ store.Change, err error) {
		repeat, err = view.Repeat(keyed)
		return store.Change{}, err
	})
	if err != nil {
		return Report{}, err
	} else if repeat == nil {
		return Report{}, ErrNotFound
	}
	report, err := a.Get(ctx, agent, repeat.Proposal)
	for err == nil && report.SupersededBy != "" {
		report, err = a.Get(ctx, agent, report.SupersededBy)
	}
	return report, err
}
