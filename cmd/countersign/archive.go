package main

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

// readOnlyNote ends the help of each command that uses fromArchive.
const readOnlyNote = "It only reads, so it is safe beside a running server."

// fromArchive opens the database that the settings name, for reading only, and returns what read makes of it.
func fromArchive[T any](
	ctx context.Context, settingsPath string, read func(*settings.Settings, *store.Archive) (T, error),
) (result T, err error) {
	loaded, err := settings.Load(settingsPath)
	if err != nil {
		return result, err
	}
	archive, err := store.OpenArchive(ctx, loaded.Database, loaded.DataKeys()...)
	if err != nil {
		return result, loaded.ExplainKeyFault(err)
	}
	result, err = read(loaded, archive)
	return result, errors.Join(err, archive.Close())
}
