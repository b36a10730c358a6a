package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
)

// EventRestored records that the database, or a proposal that was open in it, came back from a backup.
const EventRestored Event = "restored"

var (
	// ErrCopy means that the database came from a backup, and has not been made safe to serve.
	ErrCopy = errors.New("the database is a copy from a backup, and what is open in it may have run since: " +
		"run `countersign restore` first")
	// ErrInUse means that a replica holds a lease on the database.
	ErrInUse = errors.New("a server is using the database, or was a moment ago: " +
		"stop every replica, and try again in a minute")
)

// The row "origin" tells a copy from its original. In an SQLite file, only a copy has it. In PostgreSQL it
// names the table and the transaction that it was written in, and both differ once a dump has been loaded.
const (
	markAsCopy = `INSERT INTO countersign_secrets VALUES ('origin', 'copy')
		ON CONFLICT (id) DO UPDATE SET secret = 'copy'`
	markOrigin = `INSERT INTO countersign_secrets
		VALUES ('origin', concat('countersign_secrets'::regclass::oid, ' ', txid_current() % 4294967296))
		ON CONFLICT DO NOTHING`
	isForeign = `secret <> concat(tableoid, ' ', xmin)`
)

// IsCopy reports whether the database is known to come from a backup. A snapshot of the disk goes unnoticed.
func (s *Store) IsCopy(ctx context.Context) (bool, error) { return isCopy(s.read(ctx)) }

// IsCopy is [Store.IsCopy]. It needs the newest schema.
func (a *Archive) IsCopy(ctx context.Context) (bool, error) { return isCopy(a.db.WithContext(ctx)) }

func isCopy(db *gorm.DB) (bool, error) {
	marks := db.Model(&secretRow{}).Where("id = 'origin'")
	if db.Name() == "postgres" {
		marks = marks.Where(isForeign)
	}
	var found int64
	err := marks.Count(&found).Error
	return found > 0, unavailable(err)
}

func (s *Store) requireOriginal(ctx context.Context) error {
	copied, err := s.IsCopy(ctx)
	switch {
	case err != nil:
		return err
	case copied:
		return ErrCopy
	default:
		return s.noteOrigin(s.writing.WithContext(ctx))
	}
}

func (s *Store) noteOrigin(db *gorm.DB) error {
	if !s.shared() {
		return nil
	}
	return db.Exec(markOrigin).Error
}

// MarkAsCopy keeps servers off the database until [Store.MarkAsOriginal]. It fails if one is already on it.
func (s *Store) MarkAsCopy(ctx context.Context, now time.Time) error {
	var leases int64
	err := s.exclusively(ctx, func(tx *gorm.DB) error {
		err := tx.Model(&replicaRow{}).Where("expires_at >= ?", now.UnixMicro()).Count(&leases).Error
		if err != nil || leases > 0 {
			return err
		}
		return tx.Exec(markAsCopy).Error
	})
	if err == nil && leases > 0 {
		return ErrInUse
	}
	return err
}

// MarkAsOriginal lets servers use a copy. It drops the leases of the replicas that were running at the
// backup, and the sign-in tickets and sessions, which may have ended since.
func (s *Store) MarkAsOriginal(ctx context.Context) error {
	return s.exclusively(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM replicas").Error; err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM countersign_secrets WHERE id = 'origin'").Error; err != nil {
			return err
		}
		if err := endSignIns(tx); err != nil {
			return err
		}
		return s.noteOrigin(tx)
	})
}

// endSignIns also ends the agents' sessions, since the database may have forgotten their marks, or their end.
func endSignIns(tx *gorm.DB) error {
	return tx.Exec("DELETE FROM tickets; DELETE FROM invitations; DELETE FROM sessions; DELETE FROM agent_sessions").Error
}
