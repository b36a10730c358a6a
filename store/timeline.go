package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// The audit trail has no index by proposal, so one proposal's entries are sought in a stretch of it.
const (
	trailReach      = 20_000
	maxTrailEntries = 200
)

// Trail is what the audit trail holds about one proposal.
type Trail struct {
	Entries []Entry
	// StoppedAt is set if the trail goes on beyond what was read.
	StoppedAt time.Time
}

// TrailOf reads the trail from the proposal's first entry on. It does not check the chain.
func (s *Store) TrailOf(ctx context.Context, p Proposal) (Trail, error) {
	end := p.Seq + trailReach
	entries, err := s.entriesWhere(ctx, "seq >= ? AND seq < ? AND proposal_id = ?", p.Seq, end, p.ID)
	if err != nil {
		return Trail{}, err
	}
	if len(entries) > maxTrailEntries {
		return Trail{Entries: entries[:maxTrailEntries], StoppedAt: entries[maxTrailEntries].At}, nil
	}
	beyond, err := s.entriesWhere(ctx, "seq = ?", end)
	if len(beyond) == 0 {
		return Trail{Entries: entries}, err
	}
	return Trail{Entries: entries, StoppedAt: beyond[0].At}, nil
}

func (s *Store) entriesWhere(ctx context.Context, condition string, values ...any) ([]Entry, error) {
	var rows []Link
	query := s.read(ctx).Where(condition, values...).Order("seq").Limit(maxTrailEntries + 1)
	if err := query.Find(&rows).Error; err != nil {
		return nil, unavailable(err)
	}
	entries := make([]Entry, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Entry), &entries[i]); err != nil {
			return nil, fmt.Errorf("audit entry %d %w: %w", row.Seq, ErrDamaged, err)
		}
	}
	return entries, nil
}
