package restore

import (
	"context"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/offline"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// Resume ends a pause on behalf of the database's operator, and returns the message to show them.
func Resume(
	ctx context.Context, loaded *settings.Settings, clock clockwork.Clock, scope policy.Scope,
) (reply string, err error) {
	err = offline.Do(ctx, loaded, clock, func(config gate.Config) (err error) {
		reply, err = gate.Resume(ctx, config, scope)
		return err
	})
	return reply, err
}
