package store

import (
	"context"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// MarkerKey names a flag or a cursor: a value that is set, where a [Tally] is added to.
type MarkerKey interface{ id() string }

// Marker is a new value for a flag or a cursor, to go in a [Change].
type Marker struct {
	Key   MarkerKey
	value int64
}

// Flag names something that is on or off. It starts off.
type Flag string

// NewFlag joins names, none of which holds a space.
func NewFlag(names ...string) Flag { return Flag(strings.Join(names, " ")) }

// Set turns the flag on.
func (f Flag) Set() Marker { return Marker{f, 1} }

// Clear turns the flag off.
func (f Flag) Clear() Marker { return Marker{f, 0} }

func (f Flag) id() string { return string(f) }

// IsSet reports whether the flag is on.
func (v *View) IsSet(f Flag) (bool, error) {
	value, err := v.marker(f)
	return value != 0, err
}

// SeqCursor names a place in the audit chain or in the order of arrival. It starts at zero.
type SeqCursor string

// Set moves the cursor.
func (c SeqCursor) Set(seq int64) Marker { return Marker{c, seq} }

func (c SeqCursor) id() string { return string(c) }

// Seq returns where the cursor is.
func (v *View) Seq(c SeqCursor) (int64, error) { return v.marker(c) }

// Seq returns where the cursor is.
func (s *Store) Seq(ctx context.Context, c SeqCursor) (int64, error) { return s.marker(ctx, c) }

// TimeCursor names a moment, which is kept to the millisecond. It starts at the zero time.
type TimeCursor string

// Set moves the cursor.
func (c TimeCursor) Set(at time.Time) Marker { return Marker{c, at.UnixMilli()} }

func (c TimeCursor) id() string { return string(c) }

// Time returns where the cursor is.
func (v *View) Time(c TimeCursor) (time.Time, error) {
	value, err := v.marker(c)
	return markedTime(value), err
}

// Time returns where the cursor is.
func (s *Store) Time(ctx context.Context, c TimeCursor) (time.Time, error) {
	value, err := s.marker(ctx, c)
	return markedTime(value), err
}

func markedTime(value int64) time.Time {
	if value == 0 {
		return time.Time{}
	}
	return time.UnixMilli(value)
}

const lastProposed = "proposed"

// SessionCursor names when an agent's session last proposed.
func SessionCursor(agent policy.AgentName, session string) TimeCursor {
	return TimeCursor(subjectKey(shortHash(Fingerprint(agent, session)), lastProposed))
}

type markerRow struct {
	ID    string
	Value int64
}

func (markerRow) TableName() string { return "markers" }

func markerRows(values map[string]int64) []markerRow {
	rows := make([]markerRow, 0, len(values))
	for id, value := range values {
		rows = append(rows, markerRow{id, value})
	}
	return rows
}

// markerID is what a marker is stored under. Like a counter's key, it is blinded if it starts with a hash.
func (k *keyring) markerID(key MarkerKey) string { return k.blindSubject(key.id()) }

func (v *View) marker(key MarkerKey) (int64, error) {
	err := v.load(Needs{Markers: []MarkerKey{key}})
	return v.markers[v.keys.markerID(key)], err
}

func (s *Store) marker(ctx context.Context, key MarkerKey) (int64, error) {
	var row markerRow
	err := s.read(ctx).Where("id = ?", s.keys().markerID(key)).Find(&row).Error
	return row.Value, unavailable(err)
}
