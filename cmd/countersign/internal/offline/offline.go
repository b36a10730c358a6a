// Package offline opens the database for a command of the operator's, whether or not a server is using it.
package offline

import (
	"context"
	"errors"
	"log/slog"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

// Do gives work what the gate's offline functions need. It neither creates the database nor migrates it.
func Do(ctx context.Context, loaded *settings.Settings, clock clockwork.Clock, work func(gate.Config) error) error {
	rules, err := loaded.LoadPolicy()
	if err != nil {
		return err
	}
	schema, err := store.Examine(ctx, loaded.Database)
	switch {
	case err != nil:
		return err
	case schema.Version == 0:
		return errors.New("the database is missing or empty: use the server's settings, with --config, " +
			"or start the server first")
	case schema.Version < schema.Newest: // migrating it would stop a server that is running
		return errors.New("the database is of an older version: start the server of this version first")
	}
	db, err := store.Open(ctx, loaded.Database, lifecycle.Rules{}, loaded.DataKeys()...)
	if err != nil {
		return loaded.ExplainKeyFault(err)
	}
	err = work(gate.Config{
		Policy: rules, Store: db, PublicURL: loaded.Public(), ConsoleURL: loaded.Console(),
		Clock: clock, Log: slog.New(slog.DiscardHandler),
	})
	return errors.Join(err, db.Close())
}
