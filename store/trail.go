package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Checkpoint is a place in the audit chain, written SEQ:HASH. It vouches for every entry up to there.
// The zero value is the place before the first.
type Checkpoint struct {
	Seq  int64
	Hash string
}

func (c Checkpoint) String() string { return fmt.Sprintf("%d:%s", c.Seq, c.Hash) }

// MarshalText implements [encoding.TextMarshaler].
func (c Checkpoint) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Checkpoint) UnmarshalText(text []byte) error {
	number, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(text))), ":")
	seq, err := strconv.ParseInt(number, 10, 64)
	_, isHash := policy.ParseDigest(hash)
	sound := (seq > 0 && isHash) || string(text) == (Checkpoint{}).String()
	if err != nil || !sound {
		return errors.New("a checkpoint is an entry's number, a colon and 64 hexadecimal digits")
	}
	*c = Checkpoint{seq, hash}
	return nil
}

// BreakError names an entry at which the audit trail does not hold.
type BreakError struct {
	Seq     int64
	Problem string
}

func (e *BreakError) Error() string { return fmt.Sprintf("audit entry %d %s", e.Seq, e.Problem) }

const (
	missing = "is missing"
	altered = "was altered"
)

// Follow moves on to the link, even past a [*BreakError], so that what comes after can still be checked.
func (c *Checkpoint) Follow(link Link) (Entry, error) {
	before := *c
	if link.Seq > before.Seq {
		*c = Checkpoint{link.Seq, link.Hash}
	}
	var entry Entry
	unreadable := json.Unmarshal([]byte(link.Entry), &entry)
	switch {
	case link.Seq <= before.Seq:
		return entry, &BreakError{link.Seq, "is out of order"}
	case link.Seq > before.Seq+1:
		return entry, &BreakError{before.Seq + 1, missing}
	case unreadable != nil, link.Hash != chainHash(before.Hash, link.Entry):
		return entry, &BreakError{link.Seq, altered}
	}
	return entry, nil
}

// Reaches returns a [*BreakError] unless this is the chain's end. No later entry vouches for the last one,
// so its hash is compared with the head's.
func (c Checkpoint) Reaches(end Checkpoint) error {
	switch {
	case c.Seq < end.Seq:
		return &BreakError{c.Seq + 1, missing}
	case c.Seq > end.Seq:
		return &BreakError{end.Seq + 1, "lies beyond the chain's head"}
	case c.Hash != end.Hash:
		return &BreakError{c.Seq, altered}
	}
	return nil
}

func readHead(db *gorm.DB) (c Checkpoint, err error) {
	err = db.Model(&head{}).Select("seq", "hash").Take(&c).Error
	return c, unavailable(err)
}

// Head returns the end of the chain, as the operations before this one have left it.
func (v *View) Head() Checkpoint { return Checkpoint{v.head.Seq, v.head.Hash} }

// Growth is how the chain has grown since a marked entry.
type Growth struct {
	Mark, Head int64
	// Since is the time of the marked entry, or of the first if there is no mark. It is zero if that cannot be read.
	Since time.Time
}

// GrowthSince takes the mark from a cursor. It makes one query, of three rows.
func (s *Store) GrowthSince(ctx context.Context, mark SeqCursor) (Growth, error) {
	var g Growth
	var text string
	row := s.read(ctx).Raw(`SELECT coalesce(markers.value, 0), head.seq, coalesce(audit_entries.entry, '')
		FROM head
		LEFT JOIN markers ON markers.id = ?
		LEFT JOIN audit_entries ON audit_entries.seq = coalesce(markers.value, 1)`, mark).Row()
	err := row.Scan(&g.Mark, &g.Head, &text)
	var entry Entry
	if json.Unmarshal([]byte(text), &entry) == nil {
		g.Since = entry.At
	}
	return g, unavailable(err)
}
