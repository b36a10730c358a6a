package store

import (
	"slices"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// maxKeysInQuery is well within what both databases take as parameters.
const maxKeysInQuery = 5000

// RepeatKey is what makes a request the repeat of an earlier one.
type RepeatKey string

// Repeat leads from a key to the proposal that its repeats get.
type Repeat struct {
	Key      RepeatKey `gorm:"column:id;primaryKey"`
	Proposal policy.ID `gorm:"column:proposal_id"`
	// Content is a digest of the first request, so that another request under the same key can be told from it.
	Content policy.Digest
}

// View is the records as an operation sees them: what is on disk, and the changes of the operations before
// it in the batch. What was not announced in [Needs] is loaded on demand.
type View struct {
	tx   *gorm.DB
	head *head
	// failure is a query's error. It ends the transaction, whatever the operation makes of it.
	failure error

	rows           map[policy.ID]*proposalRow // nil for an id known to be free
	proposals      map[policy.ID]Proposal     // decoded, or changed in this batch
	repeats        map[RepeatKey]*Repeat      // nil for a key known to be free
	unsettled      map[string][]policy.ID
	tallies, added map[TallyKey]int // on disk, and by this batch
}

func newView(tx *gorm.DB, h *head) *View {
	return &View{
		tx:        tx,
		head:      h,
		rows:      map[policy.ID]*proposalRow{},
		proposals: map[policy.ID]Proposal{},
		repeats:   map[RepeatKey]*Repeat{},
		unsettled: map[string][]policy.ID{},
		tallies:   map[TallyKey]int{},
		added:     map[TallyKey]int{},
	}
}

// Proposal returns a proposal, or ErrNotFound. Its slices are shared, and must be copied to be changed.
func (v *View) Proposal(id policy.ID) (Proposal, error) {
	if p, decoded := v.proposals[id]; decoded {
		return p, nil
	}
	if err := v.load(Needs{Proposals: []policy.ID{id}}); err != nil {
		return Proposal{}, err
	}
	if v.rows[id] == nil {
		return Proposal{}, ErrNotFound
	}
	p, err := v.rows[id].proposal()
	if err == nil {
		v.proposals[id] = p
	}
	return p, err
}

// Repeat returns what is recorded under the key, or nil.
func (v *View) Repeat(key RepeatKey) (*Repeat, error) {
	err := v.load(Needs{Repeats: []RepeatKey{key}})
	return v.repeats[key], err
}

// Unsettled returns a proposal of the action on the resource whose outcome is unknown, or "".
func (v *View) Unsettled(action policy.ActionName, resource string) (policy.ID, error) {
	if err := v.load(Needs{Unsettled: []string{resource}}); err != nil {
		return "", err
	}
	for _, id := range v.unsettled[resource] {
		if p, err := v.Proposal(id); err != nil || (p.Action == action && p.State == Indeterminate) {
			return id, err
		}
	}
	return "", nil
}

// load fetches whatever of the needs it has not seen yet, with one query for each kind.
func (v *View) load(needs Needs) error {
	ids := slices.Clip(needs.Proposals)
	if keys := claim(v.repeats, needs.Repeats); len(keys) > 0 {
		for _, repeat := range find[Repeat](v, v.tx.Where("id IN ?", keys)) {
			v.repeats[repeat.Key] = &repeat
			if repeat.Proposal != "" {
				ids = append(ids, repeat.Proposal)
			}
		}
	}
	if resources := claim(v.unsettled, needs.Unsettled); len(resources) > 0 {
		query := v.tx.Select("id", "resource").Where("state = 'indeterminate' AND resource IN ?", resources)
		for _, row := range find[proposalRow](v, query) {
			v.unsettled[row.Resource] = append(v.unsettled[row.Resource], policy.ID(row.ID))
		}
	}
	for keys := range slices.Chunk(claim(v.tallies, needs.Tallies), maxKeysInQuery) {
		for _, tally := range find[Tally](v, v.tx.Where("id IN ?", keys)) {
			v.tallies[tally.Key] = tally.Count
		}
	}
	if ids = claim(v.rows, ids); len(ids) > 0 {
		for _, row := range find[proposalRow](v, v.tx.Where("id IN ?", ids)) {
			v.rows[policy.ID(row.ID)] = &row
		}
	}
	return v.failure
}

// claim marks the keys as seen, and returns those that were not.
func claim[K comparable, V any](seen map[K]V, keys []K) []K {
	var fresh []K
	for _, key := range keys {
		if _, known := seen[key]; !known {
			var none V
			seen[key], fresh = none, append(fresh, key)
		}
	}
	return fresh
}

func find[Row any](v *View, query *gorm.DB) []Row {
	var rows []Row
	if v.failure == nil {
		v.failure = unavailable(query.Find(&rows).Error)
	}
	return rows
}
