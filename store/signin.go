package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/countersign-bot/countersign/policy"
)

type ticketRow struct {
	ID        policy.Digest
	Principal policy.Principal
	ExpiresAt int64
}

func (ticketRow) TableName() string { return "tickets" }

// IssueTicket returns a secret that stands for the person, once, until it expires. Only its hash is kept.
func (s *Store) IssueTicket(ctx context.Context, who policy.Principal, now, expiresAt time.Time) (string, error) {
	ticket := rand.Text()
	return ticket, s.exclusively(ctx, func(tx *gorm.DB) error {
		if err := tx.Where("expires_at <= ?", now.UnixMicro()).Delete(&ticketRow{}).Error; err != nil {
			return err
		}
		return tx.Create(&ticketRow{policy.DigestOf([]byte(ticket)), who, expiresAt.UnixMicro()}).Error
	})
}

// RedeemTicket uses a ticket up, and returns its person, or "" if it is not a live one.
func (s *Store) RedeemTicket(ctx context.Context, ticket string, now time.Time) (policy.Principal, error) {
	var taken []ticketRow
	err := s.exclusively(ctx, func(tx *gorm.DB) error {
		live := tx.Where("id = ? AND expires_at > ?", policy.DigestOf([]byte(ticket)), now.UnixMicro())
		return live.Clauses(clause.Returning{}).Delete(&taken).Error
	})
	if err != nil || len(taken) == 0 {
		return "", err
	}
	return taken[0].Principal, nil
}

type secretRow struct{ ID, Secret string }

func (secretRow) TableName() string { return "countersign_secrets" }

// SessionKey returns the 32 bytes with which every replica signs the console's cookies.
func (s *Store) SessionKey(ctx context.Context) ([]byte, error) {
	row := secretRow{ID: "session"}
	err := s.exclusively(ctx, func(tx *gorm.DB) error {
		return tx.Where(&row).Attrs(secretRow{Secret: rand.Text() + rand.Text()}).FirstOrCreate(&row).Error
	})
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(row.Secret))
	return key[:], nil
}

// EventSignedOut records the end of a console session.
const EventSignedOut Event = "signed_out"

type sessionRow struct {
	ID        policy.Digest
	Person    policy.Principal
	Browser   policy.Digest
	ExpiresAt int64
}

func (sessionRow) TableName() string { return "sessions" }

// ConsoleSession is one sign-in to the console.
type ConsoleSession struct {
	ID     policy.Digest
	Person policy.Principal
	// Browser is the same for all the sessions that one browser has begun.
	Browser   policy.Digest
	ExpiresAt time.Time
}

// StartSession lists a session, and drops those that have expired.
func (s *Store) StartSession(ctx context.Context, session ConsoleSession, now time.Time) error {
	return s.exclusively(ctx, func(tx *gorm.DB) error {
		if err := tx.Where("expires_at <= ?", now.UnixMicro()).Delete(&sessionRow{}).Error; err != nil {
			return err
		}
		return tx.Create(&sessionRow{session.ID, session.Person, session.Browser, session.ExpiresAt.UnixMicro()}).Error
	})
}

// EndSession takes a session off the list, with all others of its browser.
func (s *Store) EndSession(ctx context.Context, id policy.Digest) error {
	const sameBrowser = "browser IN (SELECT browser FROM sessions WHERE id = ? AND browser <> '')"
	return s.exclusively(ctx, func(tx *gorm.DB) error {
		return tx.Where("id = ?", id).Or(sameBrowser, id).Delete(&sessionRow{}).Error
	})
}

// EndSessionsOf takes all of a person's sessions off the list.
func (s *Store) EndSessionsOf(ctx context.Context, who policy.Principal) error {
	return s.exclusively(ctx, func(tx *gorm.DB) error { return tx.Where("person = ?", who).Delete(&sessionRow{}).Error })
}

// HasSession reports whether a session is on the list.
func (s *Store) HasSession(ctx context.Context, id policy.Digest) (bool, error) {
	var listed int64
	err := s.read(ctx).Model(&sessionRow{}).Where("id = ?", id).Count(&listed).Error
	return listed > 0, unavailable(err)
}
