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

// RevisionAfter returns the revision in force if it is newer than the one that the caller knows, and otherwise the zero value.
func (s *Store) RevisionAfter(ctx context.Context, known RevisionID) (Revision, error) {
	var newest Revision
	err := s.read(ctx).Where("id > ?", known).Order("id DESC").Limit(1).Find(&newest).Error
	return newest, unavailable(err)
}

// Revision names the policy in force.
func (v *View) Revision() RevisionID { return v.head.Revision }
