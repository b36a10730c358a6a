package gate

import (
	"context"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/recovery"
	"github.com/countersign-bot/countersign/bot/review"
	"github.com/countersign-bot/countersign/bot/signin"
	"github.com/countersign-bot/countersign/policy"
)

// These work on a database without a running gate. Of the config they need Policy, Store, Clock and Log.
// The next server posts their notices.

// Restore makes a copy from a backup safe to serve. See [recovery.Restore].
func Restore(ctx context.Context, config Config, unreadable []policy.ID) (recovery.Restoration, error) {
	return recovery.Restore(ctx, offline(config), config.Store, unreadable)
}

// Resume ends a pause for the operator, and returns the reply.
func Resume(ctx context.Context, config Config, scope policy.Scope) (string, error) {
	return review.ResumeAsOperator(ctx, offline(config), scope)
}

// Operator invites people, and manages their passkeys. It also needs the config's ConsoleURL.
func Operator(config Config) signin.Operator {
	return signin.Operator{Snapshot: offline(config), Store: config.Store, ConsoleURL: config.ConsoleURL}
}

func offline(config Config) *engine.Snapshot { return newPolicies(config, engine.NewCPU()).Current() }
