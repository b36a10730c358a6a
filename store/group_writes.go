package store

import (
	"cmp"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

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
		inserts(db, slices.Collect(maps.Values(b.passkeys)), overwrite("record")),
		inserts(db, slices.Collect(maps.Values(b.invitations)), overwrite("token_hash", "expires_at", "state")),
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
			"UPDATE head SET seq = ?, hash = ?, last_job_id = ?, pauses = ?, absences = ?, edition = ?, recovering = ?",
			b.head.Seq, b.head.Hash, b.head.LastJobID,
			b.head.Pauses, b.head.Absences, b.head.Edition, b.head.Recovering,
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
