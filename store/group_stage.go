package store

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
)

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
	b.stageInvitations(change.Invitations)
	b.finished = append(b.finished, change.Finished...)
	return errors.Join(
		b.stageSessions(change.Sessions), b.stageMarks(change.Marks), b.stageBatches(change.Batches),
		b.stageGrants(change), b.stagePasskeys(change.Passkeys), b.stageHead(change),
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
