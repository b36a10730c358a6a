package store

import (
	"maps"
	"slices"

	"gorm.io/gorm"
)

// eachPage visits every proposal that can be read. Calls that may be queued come first, so that a call that
// overtook one finds it in the queue. It decrypts no intent.
func eachPage(tx *gorm.DB, visit func([]Proposal) error) error {
	const mayBeQueued = "due_at IS NOT NULL AND state IN ('approved', 'executing', 'indeterminate')"
	if err := eachPageWhere(tx, mayBeQueued, visit); err != nil {
		return err
	}
	return eachPageWhere(tx, "NOT ("+mayBeQueued+")", visit)
}

func eachPageWhere(tx *gorm.DB, condition string, visit func([]Proposal) error) error {
	for after := int64(0); ; {
		rows, err := wholeContents.list(tx.Where(condition).Where("seq > ?", after).Order("seq").Limit(pageSize))
		if err != nil || len(rows) == 0 {
			return err
		}

		var page []Proposal
		var bytes int
		for _, listed := range rows {
			if bytes >= pageBytes {
				break
			}
			row, err := wholeContents.load(tx, listed)
			if err != nil {
				return err
			}
			after = row.Seq
			bytes += listed.size
			if p, damage := row.proposal(); damage == nil {
				page = append(page, p)
			}
		}
		if err := visit(page); err != nil {
			return err
		}
	}
}

// indexer adds proposals that are already stored to the resources and the counters. It blinds no key, since it
// runs only while the database has no index key.
type indexer struct {
	tx        *gorm.DB
	rules     Rules
	resources map[ResourceKey]*Resource
	added     map[TallyKey]int
}

func newIndexer(tx *gorm.DB, rules Rules) *indexer {
	return &indexer{tx: tx, rules: rules, resources: map[ResourceKey]*Resource{}, added: map[TallyKey]int{}}
}

func (x *indexer) count(tallies []Tally, sign int) {
	for _, tally := range tallies {
		x.added[tally.Key] += sign * tally.Count
	}
}

func (x *indexer) addToResources(page []Proposal) error {
	byKey := map[ResourceKey][]*Proposal{}
	for i, p := range page {
		if p.Resource != "" && x.rules.ChangesResource(&Proposal{}, &p) {
			key := plainResourceKey(p.Resource)
			byKey[key] = append(byKey[key], &page[i])
			x.resources[key] = &Resource{}
		}
	}
	var rows []resourceRow
	if err := x.tx.Where("id IN ?", slices.Collect(maps.Keys(byKey))).Find(&rows).Error; err != nil {
		return err
	}
	for _, row := range rows {
		resource, err := row.resource()
		if err != nil {
			return err
		}
		x.resources[row.ID] = &resource
	}

	for key, proposals := range byKey {
		for _, p := range proposals {
			x.rules.RebuildResource(x.resources[key], p)
		}
	}
	return nil
}

func (x *indexer) flush() error {
	rows, err := resourceRows(x.resources)
	if err != nil {
		return err
	}
	resources := inserts(x.tx, rows, overwrite("record"))
	tallies := inserts(x.tx, additions(x.added), addToTally)
	for _, insert := range slices.Concat(resources, tallies) {
		if insert.Error != nil {
			return insert.Error
		}
	}
	return nil
}
