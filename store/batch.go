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

// batch collects the changes of one transaction, and writes each table with one statement.
type batch struct {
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
	jobs      []jobRow
	finished  []JobID
	revisions []Revision
}

func (s *Store) newBatch(tx *checkedSender) *batch {
	return &batch{
		tx:      tx,
		view:    newView(tx, s.memo, s.keys()),
		rules:   s.rules,
		builder: s.builder,
		replica: s.replica,
		commit:  Commit{Proposals: map[policy.ID]*Proposal{}},
		created: map[policy.ID]bool{},
		repeats: map[RepeatKey]Repeat{},
		markers: map[string]int64{},
	}
}

func (h *head) query() statement {
	return statement{
		sql:  "SELECT id, seq, hash, last_job_id, pauses, edition, rollbacks, recovering, index_key, (" + selectSchema + ") FROM head",
		into: []any{&h.ID, &h.Seq, &h.Hash, &h.LastJobID, &h.Pauses, &h.Edition, &h.Rollbacks, &h.Recovering, &h.indexKey, &h.schema},
		each: func() {},
	}
}

// run returns the batch's writes. It leaves an operation's own error with its request; the error that it
// returns undoes the whole batch.
func (b *batch) run(requests []*request) ([]statement, error) {
	var all Needs
	for _, r := range requests {
		all.Proposals = append(all.Proposals, r.needs.Proposals...)
		all.Repeats = append(all.Repeats, r.needs.Repeats...)
		all.Resources = append(all.Resources, r.needs.Resources...)
		all.Tallies = append(all.Tallies, r.needs.Tallies...)
		all.Markers = append(all.Markers, r.needs.Markers...)
		if p := r.needs.Thawed; p != nil {
			b.view.thawed[p.ID] = p.thawing
		}
	}
	b.view.smallOnly = len(requests) > 1
	if err := b.view.load(all); err != nil {
		return nil, err
	}
	if b.head = b.view.head; b.head.ID == 0 {
		return nil, errors.New("the head of the audit chain is missing")
	}
	if err := b.tx.check(b.head); err != nil {
		return nil, fmt.Errorf("%w: %w", errUncertain, err) // no operation is to blame
	}
	for _, r := range requests {
		var change Change
		b.view.smallOnly = len(requests) > 1 && !r.needs.Urgent
		if change, r.err = b.attempt(r); b.view.failure != nil {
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

func (b *batch) attempt(r *request) (change Change, err error) {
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
// without a word in the audit trail.
func (b *batch) check(change Change) error {
	if change.Pauses != nil && len(change.Entries) == 0 {
		return errors.New("the pauses changed without an audit entry")
	}
	if change.Revision != nil && len(change.Entries) == 0 {
		return errors.New("the policy changed without an audit entry")
	}
	states := map[policy.ID]State{} // as far as the change has got
	for i, p := range joined(change.Created, change.Updated) {
		before, exists := states[p.ID]
		if !exists {
			stored, err := b.view.Proposal(p.ID)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
			before, exists = stored.State, err == nil
		}
		audited := slices.ContainsFunc(change.Entries, func(e Entry) bool { return e.Proposal == p.ID && e.State == p.State })
		switch isNew := i < len(change.Created); {
		case isNew && exists:
			return unavailable(fmt.Errorf("the id %s is taken", p.ID))
		case !isNew && !exists:
			return fmt.Errorf("update %s: %w", p.ID, ErrNotFound)
		case (isNew || p.State != before) && !audited:
			return fmt.Errorf("proposal %s became %s without an audit entry", p.ID, p.State)
		}
		states[p.ID] = p.State
	}
	return nil
}

func (b *batch) stage(change Change) error {
	for _, p := range change.Created {
		p.Seq = b.head.Seq + 1 + int64(slices.IndexFunc(change.Entries, func(e Entry) bool { return e.Proposal == p.ID }))
		b.created[p.ID] = true
		p.keyID = ""
		if len(p.Wording.Secrets) > 0 {
			p.keyID = b.view.keys.currentID()
		}
		if p.thawing == nil {
			p.thawing = newThawing(p.Intent, p.Digest)
		}
		if err := b.put(&Proposal{}, &p); err != nil {
			return err
		}
	}
	for _, update := range change.Updated {
		// Later operations and the commit hook must see what the disk will hold, and nothing else of the update.
		before := b.view.proposals[update.ID]
		p := *before
		if update.Erased() && (!p.Erased() || update.Resource != p.Resource) {
			p.Action, p.Resource, p.Terms, p.Intent = update.Action, update.Resource, update.Terms, nil
			p.keyID = ""
			row, err := newRow(p)
			if err != nil {
				return err
			}
			b.erased = append(b.erased, row)
		}
		p.State, p.DueAt, p.Progress = update.State, update.DueAt, update.Progress
		if err := b.put(before, &p); err != nil {
			return err
		}
	}
	for _, repeat := range change.Repeats {
		repeat.Key = b.view.keys.blindRepeat(repeat.Key)
		repeat.Content = b.view.keys.blindContent(repeat.Content)
		b.repeats[repeat.Key], b.view.repeats[repeat.Key] = repeat, repeat
	}
	for _, entry := range change.Entries {
		row, err := b.head.append(entry)
		if err != nil {
			return err
		}
		entry.Seq = row.Seq
		b.entries, b.commit.Entries = append(b.entries, row), append(b.commit.Entries, entry)
	}
	for _, job := range change.Jobs {
		b.head.LastJobID++
		job.ID = JobID(b.head.LastJobID)
		text, err := json.Marshal(job)
		if err != nil {
			return err
		}
		b.jobs, b.commit.Jobs = append(b.jobs, jobRow{job.ID, b.replica, string(text), job.Kind == Dispatch}), append(b.commit.Jobs, job)
	}
	if change.Revision != nil {
		b.revisions, b.head.Edition = append(b.revisions, *change.Revision), change.Revision.Edition()
	}
	if change.Pauses != nil {
		text, err := json.Marshal(*change.Pauses)
		if err != nil {
			return err
		}
		b.head.Pauses, b.commit.PausesChanged = string(text), true
	}
	if change.Recovered {
		b.head.Recovering = false
	}
	for _, tally := range change.Tallies {
		b.view.added[b.view.keys.blindTally(tally.Key)] += tally.Count
	}
	for _, marker := range change.Markers {
		b.stageMarker(marker)
	}
	b.finished = append(b.finished, change.Finished...)
	return nil
}

func (b *batch) stageMarker(marker Marker) {
	id := b.view.keys.markerID(marker.Key)
	if value, loaded := b.view.markers[id]; loaded && value == marker.value {
		return
	}
	b.view.markers[id] = marker.value
	b.markers[id] = marker.value
}

func (b *batch) put(before, p *Proposal) error {
	b.view.proposals[p.ID], b.commit.Proposals[p.ID] = p, p
	if !b.rules.ChangesResource(before, p) {
		return nil
	}
	name := cmp.Or(before.Resource, p.Resource) // erasure takes it away
	resource, err := b.view.Resource(name)
	if err != nil {
		return err
	}
	b.rules.UpdateResource(&resource, before, p)
	b.view.changedResources[b.view.keys.resourceKey(name)] = &resource
	return nil
}

func (b *batch) writes() ([]statement, error) {
	proposals, err := b.proposalRows()
	resources, resourcesErr := resourceRows(b.view.changedResources)
	if err = cmp.Or(b.view.failure, err, resourcesErr); err != nil {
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
		inserts(db, b.entries),
		inserts(db, b.revisions),
		inserts(db, b.jobs),
	)
	if len(b.finished) > 0 {
		dryRuns = append(dryRuns, db.Exec("DELETE FROM jobs WHERE id IN ?", b.finished))
	}
	if len(b.entries)+len(b.jobs) > 0 {
		dryRuns = append(dryRuns, db.Exec("UPDATE head SET seq = ?, hash = ?, last_job_id = ?, pauses = ?, edition = ?, recovering = ?",
			b.head.Seq, b.head.Hash, b.head.LastJobID, b.head.Pauses, b.head.Edition, b.head.Recovering))
	}
	if len(dryRuns) == 0 {
		return nil, errNothingToCommit
	}
	writes := make([]statement, len(dryRuns))
	for i, dryRun := range dryRuns {
		if writes[i], err = built(dryRun); err != nil {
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
func (b *batch) proposalRows() ([]proposalRow, error) {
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
			row.Seq, row.Agent, row.Action, row.Resource, row.Terms, row.Intent = stored.Seq, stored.Agent, stored.Action, stored.Resource, stored.Terms, stored.Intent
		}
		b.view.memo.keep(row, p)
	}
	return rows, nil
}

func overwrite(columns ...string) clause.OnConflict {
	return clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns(columns)}
}
