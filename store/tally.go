package store

import (
	"context"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// TallyKey names a counter.
type TallyKey string

// NewTallyKey joins names, none of which holds a space.
func NewTallyKey(names ...string) TallyKey { return TallyKey(strings.Join(names, " ")) }

// Tally is a counter's value or, in a [Change], what is added to it. Counters spare the gate from counting rows.
type Tally struct {
	Key   TallyKey `gorm:"column:id;primaryKey"`
	Count int
}

// Tally returns a counter's value. One that was never added to is zero.
func (v *View) Tally(key TallyKey) (int, error) {
	err := v.load(Needs{Tallies: []TallyKey{key}})
	return v.tallies[key] + v.added[key], err
}

// Sum adds up counters.
func (v *View) Sum(keys []TallyKey) (sum int, err error) {
	err = v.load(Needs{Tallies: keys})
	for _, key := range keys {
		sum += v.tallies[key] + v.added[key]
	}
	return sum, err
}

// Tally returns a counter's value.
func (s *Store) Tally(ctx context.Context, key TallyKey) (int, error) {
	var tally Tally
	err := s.read(ctx).Where("id = ?", key).Find(&tally).Error
	return tally.Count, unavailable(err)
}

func (v *View) additions() (additions []Tally) {
	for key, count := range v.added {
		if count != 0 {
			additions = append(additions, Tally{key, count})
		}
	}
	return additions
}

var addToTally = clause.OnConflict{
	Columns:   []clause.Column{{Name: "id"}},
	DoUpdates: clause.Set{{Column: clause.Column{Name: "count"}, Value: gorm.Expr("tallies.count + excluded.count")}},
}
