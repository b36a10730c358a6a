package store

import (
	"context"
	"time"
)

// RevisionID numbers the policies in the order in which they were published, from 1.
type RevisionID int64

// Revision is a policy as it was published. None is ever changed or removed, so that old decisions can be explained.
type Revision struct {
	ID RevisionID `gorm:"autoIncrement:false"`
	// Declared is the file's own `revision`, or zero.
	Declared    int
	Source      []byte
	PublishedAt int64 // in microseconds since 1970
}

// Next returns the revision that would follow this one.
func (r Revision) Next(source []byte, declared int, now time.Time) *Revision {
	return &Revision{ID: r.ID + 1, Declared: declared, Source: source, PublishedAt: now.UnixMicro()}
}

// Edition tells one publication from any other, even from one that got the same number after a restore.
type Edition int64

// Edition is zero for the zero value.
func (r Revision) Edition() Edition { return Edition(r.PublishedAt + int64(r.ID)) }

// RevisionUnless returns the revision in force, or the zero value if that is the one that the caller knows.
func (s *Store) RevisionUnless(ctx context.Context, known Edition) (Revision, error) {
	var newest Revision
	inForce := s.read(ctx).Where("id = (SELECT max(id) FROM revisions)")
	err := inForce.Where("published_at + id <> ?", known).Find(&newest).Error
	return newest, unavailable(err)
}

// WasReplaced reports whether the text was published once, and is not the one in force.
func (s *Store) WasReplaced(ctx context.Context, source []byte) (bool, error) {
	var replaced bool
	err := s.read(ctx).Model(&Revision{}).Where("source = ?", source).
		Select("coalesce(max(id) < (SELECT max(id) FROM revisions), false)").Scan(&replaced).Error
	return replaced, unavailable(err)
}

// OtherReplicaRuns reports whether another replica holds a lease. An SQLite file serves one process, so any
// other lease in it was left by a crash.
func (s *Store) OtherReplicaRuns(ctx context.Context, now time.Time) (bool, error) {
	if !s.shared() {
		return false, nil
	}
	var leases int64
	err := s.read(ctx).Model(&replicaRow{}).
		Where("id <> ? AND expires_at >= ?", s.replica, now.UnixMicro()).Count(&leases).Error
	return leases > 0, unavailable(err)
}

// Edition names the policy in force.
func (v *View) Edition() Edition { return v.head.Edition }
