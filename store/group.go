package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/countersign-bot/countersign/policy"
)

// group is the operations of one group commit. It collects their changes, and writes each table with one statement.
type group struct {
	tx      *checkedSender
	view    *View
	head    *head
	rules   Rules
	builder *gorm.DB
	replica string
	commit  Commit

	created   map[policy.ID]bool
	erased    []proposalRow
	entries   []entryRow
	repeats   map[RepeatKey]Repeat
	markers   map[string]int64
	sessions  map[policy.SessionID]agentSessionRow
	marks     map[MarkHolder]marksRow
	grants    map[policy.ID]grantRow
	batches   []batchRow
	jobs      []jobRow
	finished  []JobID
	revisions []Revision
}

func (s *Store) newGroup(tx *checkedSender) *group {
	return &group{
		tx:       tx,
		view:     newView(tx, s.rowCache, s.keys()),
		rules:    s.rules,
		builder:  s.builder,
		replica:  s.replica,
		commit:   Commit{Proposals: map[policy.ID]*Proposal{}},
		created:  map[policy.ID]bool{},
		repeats:  map[RepeatKey]Repeat{},
		markers:  map[string]int64{},
		sessions: map[policy.SessionID]agentSessionRow{},
		marks:    map[MarkHolder]marksRow{},
		grants:   map[policy.ID]grantRow{},
	}
}

func (h *head) query() statement {
	return statement{
		sql: "SELECT id, seq, hash, last_job_id, pauses, edition, rollbacks, recovering, index_key, " +
			"(" + selectSchema + ") FROM head",
		into: []any{
			&h.ID, &h.Seq, &h.Hash, &h.LastJobID, &h.Pauses, &h.Edition, &h.Rollbacks, &h.Recovering, &h.indexKey,
			&h.schema,
		},
		each: func() {},
	}
}

// run returns the group's writes. It leaves an operation's own error with its request; the error that it
// returns undoes the whole group.
func (b *group) run(requests []*request) ([]statement, error) {
	var all Needs
	for _, r := range requests {
		if len(requests) > 1 && r.isMany() {
			continue
		}
		all.Proposals = append(all.Proposals, r.needs.Proposals...)
		all.Repeats = append(all.Repeats, r.needs.Repeats...)
		all.Resources = append(all.Resources, r.needs.Resources...)
		all.Tallies = append(all.Tallies, r.needs.Tallies...)
		all.Markers = append(all.Markers, r.needs.Markers...)
		all.Sessions = append(all.Sessions, r.needs.Sessions...)
		all.Marks = append(all.Marks, r.needs.Marks...)
		all.SharedCards = append(all.SharedCards, r.needs.SharedCards...)
		all.GrantScopes = append(all.GrantScopes, r.needs.GrantScopes...)
		if p := r.needs.Thawed; p != nil {
			b.view.thawed[p.ID] = p.intentCache
		}
	}
	b.view.smallOnly = len(requests) > 1
	if err := b.view.load(all); err != nil {
		return nil, err
	}
	b.head = b.view.head
	if b.head.ID == 0 {
		return nil, errors.New("the head of the audit chain is missing")
	}
	if err := b.tx.check(b.head); err != nil {
		return nil, fmt.Errorf("%w: %w", errUncertain, err) // no operation is to blame
	}
	for _, r := range requests {
		b.view.smallOnly = len(requests) > 1 && !r.needs.Urgent
		if len(requests) > 1 && r.isMany() {
			r.err = errLarge
			continue
		}
		var change Change
		change, r.err = b.attempt(r)
		if b.view.failure != nil {
			return nil, b.view.failure
		}
		if r.err == nil {
			if err := b.stage(change); err != nil {
				return nil, err
			}
		}
	}
	return b.writes()
}

func (b *group) attempt(r *request) (change Change, err error) {
	if err := r.ctx.Err(); err != nil {
		return Change{}, unavailable(err)
	}
	if b.head.Recovering && !r.needs.Recovery {
		return Change{}, unavailable(ErrRolledBack)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an operation panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	if change, err = r.op(b.view); err != nil {
		return Change{}, err
	}
	if b.view.smallOnly && slices.ContainsFunc(joined(change.Created, change.Updated), Proposal.Large) {
		return Change{}, errLarge
	}
	return change, b.check(change)
}

// check refuses a change that would overwrite a proposal, update one that does not exist, or move one
// without an audit entry.
func (b *group) check(change Change) error {
	if change.Pauses != nil && len(change.Entries) == 0 {
		return errors.New("the pauses changed without an audit entry")
	}
	if len(change.Sessions) > 0 && len(change.Entries) == 0 {
		return errors.New("a session changed without an audit entry")
	}
	if len(change.Grants) > 0 && len(change.Entries) == 0 {
		return errors.New("a grant was opened without an audit entry")
	}
	if change.Revision != nil && len(change.Entries) == 0 {
		return errors.New("the policy changed without an audit entry")
	}
	type move struct {
		id policy.ID
		to State
	}
	audited := map[move]bool{}
	for i := range change.Entries {
		audited[move{change.Entries[i].Proposal, change.Entries[i].State}] = true
	}
	states := map[policy.ID]State{} // as far as the change has got
	for p, isNew := range change.proposals() {
		before, exists := states[p.ID]
		if !exists {
			stored, err := b.view.Proposal(p.ID)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
			before = stored.State
			exists = err == nil
		}
		switch {
		case isNew && exists:
			return unavailable(fmt.Errorf("the id %s is taken", p.ID))
		case !isNew && !exists:
			return fmt.Errorf("update %s: %w", p.ID, ErrNotFound)
		case (isNew || p.State != before) && !audited[move{p.ID, p.State}]:
			return fmt.Errorf("proposal %s became %s without an audit entry", p.ID, p.State)
		}
		states[p.ID] = p.State
	}
	return nil
}

// stage adds a change to the group, and lets the operations after it see it.
func (b *group) stage(change Change) error {
	for _, shared := range change.SharedCards { // before the proposals, whose changes build on them
		b.view.changedCards[shared.ID] = shared
	}
	for _, p := range change.Created {
		p.Seq = b.head.Seq + 1 + int64(change.firstEntryOf(p.ID))
		if err := b.stageCreated(&p); err != nil {
			return err
		}
	}
	for i := range change.Updated {
		if err := b.stageUpdated(&change.Updated[i]); err != nil {
			return err
		}
	}
	for _, entry := range change.Entries {
		if err := b.stageEntry(entry); err != nil {
			return err
		}
	}
	for _, job := range change.Jobs {
		if err := b.stageJob(job); err != nil {
			return err
		}
	}
	for _, repeat := range change.Repeats {
		b.stageRepeat(repeat)
	}
	for _, tally := range change.Tallies {
		b.view.added[b.view.keys.blindTally(tally.Key)] += tally.Count
	}
	for _, marker := range change.Markers {
		b.stageMarker(marker)
	}
	b.finished = append(b.finished, change.Finished...)
	return errors.Join(
		b.stageSessions(change.Sessions), b.stageMarks(change.Marks), b.stageBatches(change.Batches),
		b.stageGrants(change), b.stageHead(change),
	)
}

func (b *group) stageCreated(p *Proposal) error {
	b.created[p.ID] = true
	p.keyID = ""
	if len(p.Wording.Secrets) > 0 {
		p.keyID = b.view.keys.currentID()
	}
	if p.intentCache == nil {
		p.intentCache = newIntentCache(p.Intent, p.Digest)
	}
	return b.put(&Proposal{}, p)
}

// stageUpdated takes only the fields that are written, so that later operations and the commit hook see
// exactly what the disk will hold.
func (b *group) stageUpdated(update *Proposal) error {
	before := b.view.proposals[update.ID]
	p := *before
	if update.Erased() && (!p.Erased() || update.Resource != p.Resource) {
		p.Action = update.Action
		p.Resource = update.Resource
		p.Terms = update.Terms
		p.Intent = nil
		p.keyID = ""
		row, err := newRow(p)
		if err != nil {
			return err
		}
		b.erased = append(b.erased, row)
	}
	p.State = update.State
	p.DueAt = update.DueAt
	p.Progress = update.Progress
	return b.put(before, &p)
}

func (b *group) stageEntry(entry Entry) error {
	row, err := b.head.append(entry)
	if err != nil {
		return err
	}
	entry.Seq = row.Seq
	b.entries = append(b.entries, row)
	b.commit.Entries = append(b.commit.Entries, entry)
	return nil
}

func (b *group) stageJob(job Job) error {
	b.head.LastJobID++
	job.ID = JobID(b.head.LastJobID)
	text, err := json.Marshal(job)
	if err != nil {
		return err
	}
	b.jobs = append(b.jobs, jobRow{ID: job.ID, Replica: b.replica, Job: string(text), IsDispatch: job.Kind == Dispatch})
	b.commit.Jobs = append(b.commit.Jobs, job)
	return nil
}

func (b *group) stageRepeat(repeat Repeat) {
	repeat.Key = b.view.keys.blindRepeat(repeat.Key)
	repeat.Content = b.view.keys.blindContent(repeat.Content)
	b.repeats[repeat.Key] = repeat
	b.view.repeats[repeat.Key] = repeat
}

func (b *group) stageHead(change Change) error {
	if change.Revision != nil {
		b.revisions = append(b.revisions, *change.Revision)
		b.head.Edition = change.Revision.Edition()
	}
	if change.Pauses != nil {
		text, err := json.Marshal(*change.Pauses)
		if err != nil {
			return err
		}
		b.head.Pauses = string(text)
		b.commit.PausesChanged = true
	}
	if change.Recovered {
		b.head.Recovering = false
	}
	return nil
}

func (b *group) stageMarker(marker Marker) {
	id := b.view.keys.markerID(marker.Key)
	if value, loaded := b.view.markers[id]; loaded && value == marker.value {
		return
	}
	b.view.markers[id] = marker.value
	b.markers[id] = marker.value
}

func (b *group) put(before, p *Proposal) error {
	b.view.proposals[p.ID] = p
	b.commit.Proposals[p.ID] = p
	if err := b.followOnSharedCard(before, p); err != nil {
		return err
	}
	if !b.rules.ChangesResource(before, p) {
		return nil
	}
	name := cmp.Or(before.Resource, p.Resource) // erasure clears the proposal's resource
	resource, err := b.view.Resource(name)
	if err != nil {
		return err
	}
	b.rules.UpdateResource(&resource, before, p)
	b.view.changedResources[b.view.keys.resourceKey(name)] = &resource
	return nil
}

func (b *group) writes() ([]statement, error) {
	proposals, err := b.proposalRows()
	resources, resourcesErr := resourceRows(b.view.changedResources)
	sharedCards, cardsErr := sharedCardRows(b.view.changedCards)
	if err = cmp.Or(b.view.failure, err, resourcesErr, cardsErr); err != nil {
		return nil, err
	}
	db := b.builder
	dryRuns := slices.Concat(
		inserts(db, proposals, overwrite(changingColumns...)),
		inserts(db, b.erased, overwrite(erasedColumns...)),
		inserts(db, slices.Collect(maps.Values(b.repeats)), overwrite("proposal_id", "content")),
		inserts(db, resources, overwrite("record")),
		inserts(db, additions(b.view.added), addToTally),
		inserts(db, markerRows(b.markers), overwrite("value")),
		inserts(db, slices.Collect(maps.Values(b.sessions)), overwrite("subject", "ended")),
		inserts(db, slices.Collect(maps.Values(b.marks)), overwrite("record")),
		inserts(db, sharedCards, overwrite("record")),
		inserts(db, slices.Collect(maps.Values(b.grants)), overwrite("record")),
		inserts(db, b.batches),
		inserts(db, b.entries),
		inserts(db, b.revisions),
		inserts(db, b.jobs),
	)
	if len(b.finished) > 0 {
		dryRuns = append(dryRuns, db.Exec("DELETE FROM jobs WHERE id IN ?", b.finished))
	}
	if len(b.entries)+len(b.jobs) > 0 {
		dryRuns = append(dryRuns, db.Exec(
			"UPDATE head SET seq = ?, hash = ?, last_job_id = ?, pauses = ?, edition = ?, recovering = ?",
			b.head.Seq, b.head.Hash, b.head.LastJobID, b.head.Pauses, b.head.Edition, b.head.Recovering,
		))
	}
	if len(dryRuns) == 0 {
		return nil, errNothingToCommit
	}
	writes := make([]statement, len(dryRuns))
	for i, dryRun := range dryRuns {
		writes[i], err = built(dryRun)
		if err != nil {
			return nil, err
		}
	}
	return writes, nil
}

func inserts[Row any](db *gorm.DB, rows []Row, clauses ...clause.Expression) (dryRuns []*gorm.DB) {
	for some := range slices.Chunk(rows, pageSize) {
		dryRuns = append(dryRuns, db.Clauses(clauses...).Create(some))
	}
	return dryRuns
}

// proposalRows leaves out the intent and terms of a proposal that is already stored: one upsert then
// serves old and new alike, and cannot rewrite what was approved.
func (b *group) proposalRows() ([]proposalRow, error) {
	rows := make([]proposalRow, 0, len(b.commit.Proposals))
	for id, p := range b.commit.Proposals {
		encode := b.view.keys.changedRow
		if b.created[id] {
			encode = b.view.keys.newRow
		}
		row, err := encode(*p)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
		if stored := b.view.rows[id]; stored != nil {
			row.Seq, row.Agent, row.Action, row.Resource = stored.Seq, stored.Agent, stored.Action, stored.Resource
			row.Terms, row.Intent = stored.Terms, stored.Intent
		}
		b.view.rowCache.keep(row, p)
	}
	return rows, nil
}

func overwrite(columns ...string) clause.OnConflict {
	return clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns(columns)}
}
