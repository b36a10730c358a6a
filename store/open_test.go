package store_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestANewerSchemaIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		must(t, db.Open(t).Close())
		db.Exec(t, `INSERT INTO countersign_migrations VALUES (9999)`)
		if _, err := store.Open(t.Context(), string(db), storetest.Rules); !strings.Contains(fmt.Sprint(err), "its schema is version 9999") {
			t.Errorf("got %v", err)
		}
	})
}

func TestReplicasCanMigrateTogether(t *testing.T) {
	db := storetest.Postgres(t)
	var starts sync.WaitGroup
	for range 6 {
		starts.Go(func() {
			s, err := store.Open(t.Context(), string(db), storetest.Rules)
			if is(t, err, nil); err == nil {
				is(t, s.Ping(t.Context()), nil)
				is(t, s.Close(), nil)
			}
		})
	}
	starts.Wait()
}

// The database itself checks the settings of the connection that writes.
func TestCommitsAreDurable(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		guard := `CREATE TRIGGER durable BEFORE INSERT ON audit_entries
			WHEN (SELECT synchronous FROM pragma_synchronous) <> 2 OR (SELECT journal_mode FROM pragma_journal_mode) <> 'wal'
			BEGIN SELECT RAISE(ABORT, 'not durable'); END`
		if db.IsPostgres() {
			db += "&synchronous_commit=off"
			guard = `ALTER TABLE audit_entries ADD CONSTRAINT durable CHECK (current_setting('synchronous_commit') = 'on')`
		}
		s := db.Open(t)
		db.Exec(t, guard)
		is(t, write(t, s, just(creation(pending("a")))), nil)
	})
}

func TestPostgresKeepsNoPlanFromWhenItsTablesWereEmpty(t *testing.T) {
	db := storetest.Postgres(t)
	s := db.Open(t)
	db.Exec(t, `ALTER TABLE audit_entries ADD CONSTRAINT replanned CHECK (current_setting('enable_seqscan') = 'off')`)
	is(t, write(t, s, just(creation(pending("a")))), nil)
}

func TestTheSQLiteFileIsPrivateWhateverItsName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	for _, name := range []string{"plain.db", "with spaces.db", "what?mode=memory", "no#1.db", "100%.db", "%41.db", "été.db"} {
		dir := t.TempDir()
		create(t, storetest.Database(filepath.Join(dir, name)).Open(t), pending("a"))
		equal(t, name, modes(t, dir), map[string]os.FileMode{name: 0o600, name + "-wal": 0o600, name + "-shm": 0o600})
	}

	volume, link := t.TempDir(), filepath.Join(t.TempDir(), "link.db")
	must(t, os.Symlink(filepath.Join(volume, "db"), link))
	create(t, storetest.Database(link).Open(t), pending("a"))
	equal(t, "behind a link", modes(t, volume), map[string]os.FileMode{"db": 0o600, "db-wal": 0o600, "db-shm": 0o600})
}

func modes(t *testing.T, dir string) map[string]os.FileMode {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	found := map[string]os.FileMode{}
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		found[file.Name()] = info.Mode()
	}
	return found
}

func TestConnectionErrorsNeverShowThePassword(t *testing.T) {
	address, err := url.Parse(string(storetest.Postgres(t).Proxy(t).Database))
	must(t, err)
	for _, form := range []string{
		"postgres://stranger:hunter2@HOST/db",
		"postgres://stranger@HOST/db?password=hunter2",
		"postgres://stranger:hunter2@HOST/db?sslmode=maybe",
		"postgres://stranger@HOST/db?password=hunter2&sslmode=maybe",
		"postgres://stranger:hunter2%zz@HOST/db",
		"postgres://stranger:x@hunter2@HOST/db",
		"postgres://HOST/hunter2@HOST/db", // a password of digits, a slash and more
	} {
		_, err := store.Open(t.Context(), strings.ReplaceAll(form, "HOST", address.Host), storetest.Rules)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", form, err)
		}
	}
}
