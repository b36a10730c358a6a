package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// ErrErased means that retention has erased a proposal's content.
var ErrErased = errors.New("its content was erased")

// Retention is where the erasing of a proposal's content stands.
type Retention struct {
	// EraseAt is when retention must look again at a proposal that it could not erase yet.
	EraseAt  time.Time `json:"erase_at,omitzero"`
	ErasedAt time.Time `json:"erased_at,omitzero"`
	// WasFor keeps on_behalf_of from the erased intent.
	WasFor policy.Principal `json:"was_for,omitzero"`
}

// Erased reports whether only the proposal's digest, people, codes and times are left.
func (r Retention) Erased() bool { return !r.ErasedAt.IsZero() }

// Requester returns the person for whom the proposal was made, if any, even once it is erased.
func (p Proposal) Requester() policy.Principal {
	intent, _ := p.Thaw() // an altered one names nobody
	return cmp.Or(intent.OnBehalfOf, p.WasFor)
}

// Arrival is a proposal's place in the order in which they came.
type Arrival struct {
	ID  policy.ID
	Seq int64
}

// ArrivedAfter lists the proposals that follow the one with that Seq.
func (s *Store) ArrivedAfter(ctx context.Context, seq int64, limit int) (arrivals []Arrival, err error) {
	err = s.read(ctx).Model(&proposalRow{}).Where("seq > ?", seq).Order("seq").Limit(limit).Find(&arrivals).Error
	return arrivals, unavailable(err)
}

// ToErase lists the proposals whose EraseAt has come.
func (s *Store) ToErase(ctx context.Context, now time.Time, limit int) ([]policy.ID, error) {
	return idsOf(s.read(ctx).Where("erase_at <= ?", now.UnixMicro()).Order("erase_at").Limit(limit))
}

// DropOldPages empties SQLite's log if it may hold pages from before an erasure. While a long read, such as
// a backup, keeps it from that, it is left for the next call. PostgreSQL leaves old rows to its vacuum.
func (s *Store) DropOldPages(ctx context.Context) error {
	if s.shared() {
		return nil
	}
	return s.runOnWriter(ctx, func() error {
		if s.logClean {
			return nil
		}
		db := s.writing.WithContext(ctx)
		db.Exec("PRAGMA busy_timeout = 100") // a long wait here would hold up every write
		defer s.writing.Exec("PRAGMA busy_timeout = " + busyTimeout)
		var busy, pages, moved int
		err := db.Raw("PRAGMA wal_checkpoint(TRUNCATE)").Row().Scan(&busy, &pages, &moved)
		s.logClean = err == nil && busy == 0
		return err
	})
}
