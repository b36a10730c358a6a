package store

import "github.com/countersign-bot/countersign/policy"

// View is the records as an operation sees them: what is on disk, and the changes of the operations before
// it in the group. What was not announced in [Needs] is loaded on demand.
type View struct {
	tx       sender
	rowCache rowCache
	keys     *keyring
	head     *head // nil until the first load
	// failure is a query's error. It ends the transaction, whatever the operation makes of it.
	failure error
	// smallOnly is set while other operations would have to wait for this one. A large proposal is then [errLarge].
	smallOnly bool
	// thawed holds what callers have already read of the proposals' intents.
	thawed map[policy.ID]*intentCache

	// cachedPasskeys is nil until it is asked for.
	cachedPasskeys []Passkey

	rows      map[policy.ID]*proposalRow // nil for an id known to be free
	proposals map[policy.ID]*Proposal    // decoded, or changed in this group

	// These hold the zero row for an id that has none.
	sessions map[policy.SessionID]agentSessionRow
	marks    map[MarkHolder]marksRow

	sharedCards  map[policy.ID]string // as on disk, or empty
	changedCards map[policy.ID]SharedCard

	grants      map[policy.ID]grantRow
	grantScopes map[string]struct{} // those that are loaded

	passkeys    map[KeyFingerprint]passkeyRow
	invitations map[policy.Principal]invitationRow

	// The keys of these are blinded, as on disk.
	repeats          map[RepeatKey]Repeat
	resources        map[ResourceKey]resourceRow
	changedResources map[ResourceKey]*Resource
	tallies, added   map[TallyKey]int // on disk, and by this group
	markers          map[string]int64
}

func newView(tx sender, cache rowCache, keys *keyring) *View {
	return &View{
		tx:               tx,
		rowCache:         cache,
		rows:             map[policy.ID]*proposalRow{},
		thawed:           map[policy.ID]*intentCache{},
		proposals:        map[policy.ID]*Proposal{},
		sessions:         map[policy.SessionID]agentSessionRow{},
		marks:            map[MarkHolder]marksRow{},
		sharedCards:      map[policy.ID]string{},
		changedCards:     map[policy.ID]SharedCard{},
		grants:           map[policy.ID]grantRow{},
		grantScopes:      map[string]struct{}{},
		passkeys:         map[KeyFingerprint]passkeyRow{},
		invitations:      map[policy.Principal]invitationRow{},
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
	if row := v.rows[id]; row != nil && row.Progress == "" && !v.smallOnly { // it is large, and was left unread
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
	p, err := v.rowCache.proposal(v.rows[id], v.keys)
	if err != nil {
		return nil, err
	}
	if known := v.thawed[id]; known != nil && known != p.intentCache {
		p = new(*p) // the cached one is shared
		p.intentCache = known
	}
	v.proposals[id] = p
	return p, nil
}

// load fetches whatever of the needs it has not seen yet, with one query for each kind.
func (v *View) load(needs Needs) error {
	var queries []statement
	if v.head == nil {
		v.head = &head{}
		queries = append(queries, v.head.query())
	}
	var repeated []policy.ID
	if keys := markSeen(v.repeats, convert(needs.Repeats, v.keys.blindRepeat)); keys != nil {
		var repeat Repeat
		into := []any{&repeat.Key, &repeat.Proposal, &repeat.Content}
		queries = append(queries, v.selectByID("id, proposal_id, content FROM repeats", keys, into, func() {
			v.repeats[repeat.Key] = repeat
			if repeat.Proposal != "" {
				repeated = append(repeated, repeat.Proposal)
			}
		}))
	}
	if keys := markSeen(v.resources, convert(needs.Resources, v.keys.resourceKey)); keys != nil {
		var row resourceRow
		queries = append(queries, v.selectByID("id, record FROM resources", keys, []any{&row.ID, &row.Record}, func() {
			v.resources[row.ID] = row
		}))
	}
	if keys := markSeen(v.tallies, v.keys.blindTallies(needs.Tallies)); keys != nil {
		var tally Tally
		queries = append(queries, v.selectByID("id, count FROM tallies", keys, []any{&tally.Key, &tally.Count}, func() {
			v.tallies[tally.Key] = tally.Count
		}))
	}
	if keys := markSeen(v.markers, convert(needs.Markers, v.keys.markerID)); keys != nil {
		var row markerRow
		queries = append(queries, v.selectByID("id, value FROM markers", keys, []any{&row.ID, &row.Value}, func() {
			v.markers[row.ID] = row.Value
		}))
	}
	if ids := markSeen(v.sessions, needs.Sessions); ids != nil {
		queries = append(queries, v.selectSessions(ids))
	}
	if holders := markSeen(v.marks, needs.Marks); holders != nil {
		queries = append(queries, v.selectMarks(holders))
	}
	if ids := markSeen(v.sharedCards, needs.SharedCards); ids != nil {
		queries = append(queries, v.selectSharedCards(ids))
	}
	if scopes := markSeen(v.grantScopes, convert(needs.GrantScopes, v.keys.grantScope)); scopes != nil {
		queries = append(queries, v.selectGrantsIn(scopes))
	}
	if ids := markSeen(v.rows, needs.Proposals); ids != nil {
		var row proposalRow
		columns := contentColumns
		if v.smallOnly {
			columns = smallContentColumns
		}
		queries = append(queries, v.selectByID(columns+" FROM proposals", ids, row.contentFields(), func() {
			v.rows[policy.ID(row.ID)] = new(row)
		}))
	}
	if v.failure == nil && queries != nil {
		v.failure = unavailable(v.tx.send(queries...))
	}
	if repeated != nil && v.smallOnly { // the proposals that the repeats lead to take one query for the whole group
		return v.load(Needs{Proposals: repeated})
	}
	return v.failure
}

func (v *View) selectByID(columnsFromTable string, ids []string, into []any, each func()) statement {
	condition, list := v.tx.among("id", ids)
	query := "SELECT " + columnsFromTable + " WHERE " + condition
	return statement{sql: query, args: []any{list}, into: into, each: each}
}

// markSeen marks the keys as seen, and returns those that were not.
func markSeen[K ~string, V any](seen map[K]V, keys []K) (fresh []string) {
	for _, key := range keys {
		if _, known := seen[key]; !known {
			var none V
			seen[key] = none
			fresh = append(fresh, string(key))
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
