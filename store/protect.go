package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// ErrKeyRequired means that there is something to encrypt, and no key. Only SQLite can make its own, since
// replicas would each make another.
var ErrKeyRequired = errors.New("secret arguments and `retention` need `data_key` in the settings; " +
	"make one with: openssl rand -hex 32")

const indexKeyRecord = "index key"

func (s *Store) keys() *keyring { return s.keyring.Load() }

// unlock returns the keyring for the database, or ErrNoKey if the data keys do not open all of it.
func unlock(db *gorm.DB, data []DataKey) (*keyring, error) {
	keys := &keyring{data: data}
	var stored string
	if err := db.Raw("SELECT index_key FROM head").Scan(&stored).Error; err != nil || stored == "" {
		return keys, err
	}
	index, err := keys.decrypt(stored, indexKeyRecord)
	if err != nil {
		return nil, err
	}
	if index == stored {
		return nil, fmt.Errorf("the index key %w", ErrDamaged)
	}
	keys.index = []byte(index)

	// Every key that a proposal is encrypted under must be there. This skips along the index, from one to the next.
	for id := ""; ; {
		var next sql.NullString
		err := db.Raw("SELECT min(key_id) FROM proposals WHERE key_id > ?", id).Scan(&next).Error
		if err != nil || !next.Valid {
			return keys, err
		}
		id = next.String
		if _, err := keys.find(id); err != nil {
			return nil, err
		}
	}
}

// UseKeys gives the store its keys, as for [Open]. It fails with [ErrNoKey] if they do not open all of it.
func (s *Store) UseKeys(ctx context.Context, data []DataKey) error {
	data, err := withKeyFile(s.database, data)
	if err != nil {
		return err
	}
	keys, err := unlock(s.read(ctx), data)
	if err != nil {
		return err
	}
	s.keyring.Store(keys)
	return s.applyKeys(ctx)
}

// applyKeys brings all that is stored under the first data key.
func (s *Store) applyKeys(ctx context.Context) error {
	if len(s.keys().data) > 0 {
		return s.Protect(ctx)
	}
	waiting, err := unencrypted(s.read(ctx), "key_id = ?", "")
	if err != nil || len(waiting) == 0 {
		return err
	}
	return s.Protect(ctx)
}

// Protected reports whether what is written now is encrypted and blinded.
func (s *Store) Protected() bool { return s.keys().index != nil }

// Protect encrypts secrets and blinds hashes, from now on and in what is already stored.
// It must be called before the first secret is written or the first proposal erased. It can take long.
func (s *Store) Protect(ctx context.Context) error {
	if len(s.keys().data) == 0 && s.shared() {
		return ErrKeyRequired
	}
	if err := s.runOnWriter(ctx, func() error { return s.storeIndexKey(ctx) }); err != nil {
		return err
	}
	// Two ranges, since neither database would use the index for <>.
	for _, stale := range []string{"key_id < ?", "key_id > ?"} {
		if err := s.encryptAll(ctx, stale); err != nil {
			return err
		}
	}
	return s.DropOldPages(ctx)
}

// storeIndexKey encrypts the index key under the first data key. If there is no index key yet, it makes one
// and blinds every hash.
func (s *Store) storeIndexKey(ctx context.Context) error {
	if len(s.keys().data) == 0 {
		key, err := createKeyFile(s.database)
		if err != nil {
			return fmt.Errorf("make a data key: %w", err)
		}
		s.keyring.Store(&keyring{data: []DataKey{key}})
	}

	var keys *keyring
	err := s.underLock(ctx, func(tx *gorm.DB, _ head) (err error) {
		if keys, err = unlock(tx, s.keys().data); err != nil { // another replica may have been first
			return err
		}
		if keys.index == nil {
			keys.index = []byte(rand.Text() + rand.Text())
			s.logClean = false
			if err := blindAll(tx, keys); err != nil {
				return err
			}
		}
		encrypted := keys.data[0].encrypt(string(keys.index), indexKeyRecord)
		return tx.Exec("UPDATE head SET index_key = ?", encrypted).Error
	})
	if err == nil {
		s.keyring.Store(keys)
	}
	return err
}

func blindAll(tx *gorm.DB, keys *keyring) error {
	err := rewrite(tx, "repeats", func(r Repeat) (string, Repeat) {
		return string(r.Key), Repeat{keys.blindRepeat(r.Key), r.Proposal, keys.blindContent(r.Content)}
	})
	if err != nil {
		return err
	}
	err = rewrite(tx, "tallies", func(t Tally) (string, Tally) {
		return string(t.Key), Tally{keys.blindTally(t.Key), t.Count}
	})
	if err != nil {
		return err
	}
	err = rewrite(tx, "markers", func(m markerRow) (string, markerRow) {
		return m.ID, markerRow{keys.blindSubject(m.ID), m.Value}
	})
	if err != nil {
		return err
	}
	err = rewrite(tx, "grants", func(r grantRow) (string, grantRow) {
		return string(r.ID), grantRow{r.ID, keys.blind(r.Scope), r.Record}
	})
	if err != nil {
		return err
	}
	return rewrite(tx, "resources", func(r resourceRow) (string, resourceRow) {
		return string(r.ID), resourceRow{ResourceKey(keys.blind(string(r.ID))), r.Record}
	})
}

// rewrite replaces each row of a table. It reads from a copy, so that no row comes up again under its new id.
func rewrite[Row any](tx *gorm.DB, table string, change func(Row) (oldID string, changed Row)) error {
	scratch := table + "_before"
	err := tx.Exec(fmt.Sprintf(`CREATE TABLE %[2]s AS SELECT * FROM %[1]s;
		CREATE INDEX %[2]s_by_id ON %[2]s (id);
		DELETE FROM %[1]s`, table, scratch)).Error
	for after := ""; err == nil; {
		var rows []Row
		if err := tx.Table(scratch).Where("id > ?", after).Order("id").Limit(pageSize).Find(&rows).Error; err != nil {
			return err
		}
		if len(rows) == 0 {
			return tx.Exec("DROP TABLE " + scratch).Error
		}
		for i, row := range rows {
			after, rows[i] = change(row)
		}
		err = tx.Create(rows).Error
	}
	return err
}

// encryptPage bounds the memory and the time of one transaction, since an intent can be large.
const encryptPage = 50

func unencrypted(db *gorm.DB, stale, key string) (rows []proposalRow, err error) {
	err = db.Select(contentColumns).Where(stale, key).Limit(encryptPage).Find(&rows).Error
	return rows, unavailable(err)
}

func (s *Store) encryptAll(ctx context.Context, stale string) error {
	keys := s.keys()
	for more := true; more; {
		err := s.exclusively(ctx, func(tx *gorm.DB) error {
			rows, err := unencrypted(tx, stale, keys.data[0].id)
			if err != nil {
				return err
			}
			more = len(rows) == encryptPage
			for _, row := range rows {
				s.logClean = false
				if err := encryptAgain(tx, keys, row); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func encryptAgain(tx *gorm.DB, keys *keyring, row proposalRow) error {
	p, err := keys.proposal(row)
	switch {
	case errors.Is(err, ErrDamaged): // it must not keep the server from starting
		row.KeyID = sql.NullString{}
	case err != nil:
		return err
	default:
		p.keyID = keys.currentID()
		if row, err = keys.newRow(p); err != nil {
			return err
		}
	}
	return rewriteContent(tx, row)
}

func rewriteContent(tx *gorm.DB, row proposalRow) error {
	return tx.Exec("UPDATE proposals SET intent = ?, terms = ?, progress = ?, key_id = ? WHERE id = ?",
		row.Intent, row.Terms, row.Progress, row.KeyID, row.ID).Error
}

// ProtectActions is [Store.Protect] for the actions that have secrets now. It also encrypts their proposals
// from before an argument was declared secret. It reads all of history only when the list has changed.
func (s *Store) ProtectActions(ctx context.Context, actions []policy.ActionName) error {
	list := secretRow{ID: "actions with secrets", Secret: fmt.Sprint(actions)}
	known := secretRow{ID: list.ID, Secret: "[]"}
	if err := s.read(ctx).Find(&known).Error; err != nil || known == list {
		return unavailable(err)
	}

	const inTheClear = "key_id IS NULL AND intent <> ''"
	for after := int64(0); len(actions) > 0; {
		var seqs []int64
		err := whereAction(s.read(ctx).Model(&proposalRow{}), actions).Where("seq > ? AND "+inTheClear, after).
			Order("seq").Limit(pageSize).Pluck("seq", &seqs).Error
		if err != nil {
			return unavailable(err)
		}
		if len(seqs) == 0 {
			break
		}
		after = seqs[len(seqs)-1]
		err = s.exclusively(ctx, func(tx *gorm.DB) error {
			return tx.Exec("UPDATE proposals SET key_id = '' WHERE seq IN ? AND "+inTheClear, seqs).Error
		})
		if err != nil {
			return err
		}
	}
	if err := s.applyKeys(ctx); err != nil {
		return err
	}
	return s.exclusively(ctx, func(tx *gorm.DB) error { return tx.Clauses(overwrite("secret")).Create(&list).Error })
}
