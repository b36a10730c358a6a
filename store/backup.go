package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Backup writes a consistent copy of an SQLite database to a new file that only its owner can read. It holds
// up no writer. [Open] refuses the copy until it has been restored.
func Backup(ctx context.Context, database, file string) (err error) {
	if _, err := os.Stat(database); err != nil {
		return err
	}
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	for _, name := range []string{file, file + "-wal"} { // SQLite would play another database's log into the copy
		if _, err := os.Lstat(name); err == nil {
			return &fs.PathError{Op: "will not overwrite", Path: name, Err: fs.ErrExist}
		}
	}

	// The copy gets its name last, so that one which is half-made or unmarked is never taken for a backup.
	folder, err := os.MkdirTemp(filepath.Dir(file), ".countersign-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	draft := filepath.Join(folder, "copy")
	if err := vacuumInto(ctx, database, draft); err != nil {
		return fmt.Errorf("copy %s: %w", database, err)
	}
	if err := markFile(ctx, draft); err != nil {
		return err
	}
	// A rename alone would replace a file that has appeared since the check above.
	placeholder, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(placeholder.Close(), os.Rename(draft, file))
}

func vacuumInto(ctx context.Context, database, file string) error {
	pool, err := openReadOnly(database)
	if err != nil {
		return err
	}
	defer pool.Close()
	if _, err := sqliteCatalog(pool).requireVersion(ctx); err != nil {
		return fmt.Errorf("it cannot be read as a Countersign database: %w", err)
	}
	if err := createPrivately(file); err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, "VACUUM INTO ?", file)
	return err
}

func markFile(ctx context.Context, file string) error {
	pool, _, err := dialSQLite(file)
	if err != nil {
		return err
	}
	return errors.Join(markAnyVersion(ctx, pool), pool.Close())
}

// markAnyVersion marks a copy without migrating it, so that the program that wrote it can still restore it.
func markAnyVersion(ctx context.Context, pool *sql.DB) error {
	version, err := sqliteCatalog(pool).version(ctx)
	if err != nil {
		return err
	}
	mark := markAsCopy
	if version < firstSchemaWithOwnNames {
		mark = strings.Replace(mark, "countersign_secrets", "secrets", 1)
	}
	_, err = pool.ExecContext(ctx, mark)
	return err
}
