package restore

import (
	"context"
	"errors"
	"log/slog"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Resume ends a pause on behalf of the database's operator, and returns the message to show them.
func Resume(
	ctx context.Context, loaded *settings.Settings, clock clockwork.Clock, scope policy.Scope,
) (_ string, err error) {
	rules, err := loaded.LoadPolicy()
	if err != nil {
		return "", err
	}
	schema, err := store.Examine(ctx, loaded.Database)
	switch {
	case err != nil:
		return "", err
	case schema.Version == 0:
		return "", errors.New("the database is missing or empty: use the server's settings, with --config")
	case schema.Version < schema.Newest: // migrating it would stop a server that is running
		return "", errors.New("the database is of an older version: start the server of this version first")
	}
	db, err := store.Open(ctx, loaded.Database, lifecycle.Rules{}, loaded.DataKeys()...)
	if err != nil {
		return "", loaded.ExplainKeyFault(err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	config := gate.Config{Policy: rules, Store: db, Clock: clock, Log: slog.New(slog.DiscardHandler)}
	return gate.Resume(ctx, config, scope)
}
