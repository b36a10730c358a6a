package store

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/countersign-bot/countersign/policy"
)

// TallyKey names a counter.
type TallyKey string

// NewTallyKey joins names, none of which holds a space.
func NewTallyKey(names ...string) TallyKey { return TallyKey(strings.Join(names, " ")) }

// TallyKeyOf names a counter about a hash of something that an agent sent. The store blinds the hash.
func TallyKeyOf(subject policy.Digest, name string) TallyKey {
	return TallyKey(subjectKey(shortHash(subject), name))
}

// subjectKey is the key of a counter or a marker that is about a hash.
func subjectKey(hash, name string) string { return "#" + hash + " " + name }

func cutSubject(key string) (hash, name string, found bool) {
	rest, found := strings.CutPrefix(key, "#")
	hash, name, _ = strings.Cut(rest, " ")
	return hash, name, found
}

// shortHash keeps 128 bits, which halves the size of an index.
func shortHash(digest policy.Digest) string { return digest.Hex()[:32] }

// Tally is a counter's value or, in a [Change], what is added to it. Counters spare the gate from counting rows.
type Tally struct {
	Key   TallyKey `gorm:"column:id;primaryKey"`
	Count int
}

// Tally returns a counter's value. One that was never added to is zero.
func (v *View) Tally(key TallyKey) (int, error) {
	return v.Sum([]TallyKey{key})
}

// Sum adds up counters.
func (v *View) Sum(keys []TallyKey) (sum int, err error) {
	err = v.load(Needs{Tallies: keys})
	for _, key := range v.keys.blindTallies(keys) {
		sum += v.tallies[key] + v.added[key]
	}
	return sum, err
}

// Tally returns a counter's value.
func (s *Store) Tally(ctx context.Context, key TallyKey) (int, error) {
	var tally Tally
	err := s.read(ctx).Where("id = ?", s.keys().blindTally(key)).Find(&tally).Error
	return tally.Count, unavailable(err)
}

func additions(added map[TallyKey]int) (additions []Tally) {
	for key, count := range added {
		if count != 0 {
			additions = append(additions, Tally{key, count})
		}
	}
	return additions
}

var addToTally = clause.OnConflict{
	Columns:   []clause.Column{{Name: "id"}},
	DoUpdates: clause.Assignments(map[string]any{"count": gorm.Expr("tallies.count + excluded.count")}),
}

// AllSet reports whether each of the counters, which must be distinct, is above zero.
func (s *Store) AllSet(ctx context.Context, keys []TallyKey) (bool, error) {
	for some := range slices.Chunk(s.keys().blindTallies(keys), pageSize) {
		var set int64
		err := s.read(ctx).Model(&Tally{}).Where("id IN ? AND count > 0", some).Count(&set).Error
		if err != nil || set < int64(len(some)) {
			return false, unavailable(err)
		}
	}
	return true, nil
}
