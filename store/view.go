package store

import (
	"github.com/countersign-bot/countersign/policy"
)

// View is the records as an operation sees them: what is on disk, and the changes of the operations before
// it in the batch. What was not announced in [Needs] is loaded on demand.
type View struct {
	tx   sender
	memo memo
	keys *keyring
	head *head // nil until the first load
	// failure is a query's error. It ends the transaction, whatever the operation makes of it.
	failure error
	// smallOnly is set while other operations would have to wait for this one. A large proposal is then [errLarge].
	smallOnly bool
	// thawed holds what callers have already read of the proposals' intents.
	thawed map[policy.ID]*thawing

	rows      map[policy.ID]*proposalRow // nil for an id known to be free
	proposals map[policy.ID]*Proposal    // decoded, or changed in this batch

	// The keys of these are blinded, as on disk.
	repeats          map[RepeatKey]Repeat
	resources        map[ResourceKey]resourceRow
	changedResources map[ResourceKey]*Resource
	tallies, added   map[TallyKey]int // on disk, and by this batch
	markers          map[string]int64
}

func newView(tx sender, memo memo, keys *keyring) *View {
	return &View{
		tx:               tx,
		memo:             memo,
		rows:             map[policy.ID]*proposalRow{},
		thawed:           map[policy.ID]*thawing{},
		proposals:        map[policy.ID]*Proposal{},
		keys:             keys,
		repeats:          map[RepeatKey]Repeat{},
		resources:        map[ResourceKey]resourceRow{},
		changedResources: map[ResourceKey]*Resource{},
		tallies:          map[TallyKey]int{},
		added:            map[TallyKey]int{},
		markers:          map[string]int64{},
	}
}

// Proposal returns a proposal, or ErrNotFound. Its slices are shared, and must be copied to be changed.
func (v *View) Proposal(id policy.ID) (Proposal, error) {
	p, err := v.proposal(id)
	if err != nil {
		return Proposal{}, err
	}
	return *p, nil
}

func (v *View) proposal(id policy.ID) (*Proposal, error) {
	if p, decoded := v.proposals[id]; decoded {
		if v.smallOnly && p.Large() {
			return nil, errLarge
		}
		return p, nil
	}
	if row := v.rows[id]; row != nil && row.Progress == "" && !v.smallOnly { // it was left unread
		delete(v.rows, id)
	}
	if err := v.load(Needs{Proposals: []policy.ID{id}}); err != nil {
		return nil, err
	}
	if v.rows[id] == nil {
		return nil, ErrNotFound
	}
	if v.rows[id].Progress == "" && v.smallOnly {
		return nil, errLarge
	}
	p, err := v.memo.proposal(v.rows[id], v.keys)
	if err != nil {
		return nil, err
	}
	if known := v.thawed[id]; known != nil && known != p.thawing {
		p = new(*p) // the memo's is shared
		p.thawing = known
	}
	v.proposals[id] = p
	return p, nil
}

// load fetches whatever of the needs it has not seen yet, with one query for each kind.
func (v *View) load(needs Needs) error {
	var queries []statement
	var repeated []policy.ID
	query := func(text string, keys []string, each func(), into ...any) {
		condition, list := v.tx.among("id", keys)
		queries = append(queries, statement{text + condition, []any{list}, into, each})
	}
	if v.head == nil {
		v.head = &head{}
		queries = append(queries, v.head.query())
	}
	if keys := claim(v.repeats, convert(needs.Repeats, v.keys.blindRepeat)); keys != nil {
		var repeat Repeat
		query("SELECT id, proposal_id, content FROM repeats WHERE ", keys, func() {
			v.repeats[repeat.Key] = repeat
			if repeat.Proposal != "" {
				repeated = append(repeated, repeat.Proposal)
			}
		}, &repeat.Key, &repeat.Proposal, &repeat.Content)
	}
	if keys := claim(v.resources, convert(needs.Resources, v.keys.resourceKey)); keys != nil {
		var row resourceRow
		query("SELECT id, record FROM resources WHERE ", keys, func() { v.resources[row.ID] = row }, &row.ID, &row.Record)
	}
	if keys := claim(v.tallies, v.keys.blindTallies(needs.Tallies)); keys != nil {
		var tally Tally
		query("SELECT id, count FROM tallies WHERE ", keys, func() { v.tallies[tally.Key] = tally.Count }, &tally.Key, &tally.Count)
	}
	if keys := claim(v.markers, convert(needs.Markers, v.keys.markerID)); keys != nil {
		var row markerRow
		query("SELECT id, value FROM markers WHERE ", keys, func() { v.markers[row.ID] = row.Value }, &row.ID, &row.Value)
	}
	if ids := claim(v.rows, needs.Proposals); ids != nil {
		var row proposalRow
		columns := contentColumns
		if v.smallOnly {
			columns = smallContentColumns
		}
		query("SELECT "+columns+" FROM proposals WHERE ", ids, func() { v.rows[policy.ID(row.ID)] = new(row) }, row.contentFields()...)
	}
	if v.failure == nil && queries != nil {
		v.failure = unavailable(v.tx.send(queries...))
	}
	if repeated != nil && v.smallOnly { // one query for the whole batch
		return v.load(Needs{Proposals: repeated})
	}
	return v.failure
}

// claim marks the keys as seen, and returns those that were not.
func claim[K ~string, V any](seen map[K]V, keys []K) (fresh []string) {
	for _, key := range keys {
		if _, known := seen[key]; !known {
			var none V
			seen[key], fresh = none, append(fresh, string(key))
		}
	}
	return fresh
}

func convert[From, To any](values []From, each func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = each(value)
	}
	return converted
}
