package store

import (
	"context"
	"database/sql"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Snapshot is the database at one moment.
type Snapshot struct {
	tx   *gorm.DB
	keys *keyring
	// Head is the end of the chain at that moment.
	Head Checkpoint
}

// Snapshot calls read with a snapshot. Keep it short: while it lasts, SQLite cannot empty its log.
func (a *Archive) Snapshot(ctx context.Context, read func(Snapshot) error) error {
	return a.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		end, err := readHead(tx)
		if err != nil {
			return err
		}
		return read(Snapshot{tx, a.keys, end})
	}, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

// Links returns the next page of the chain as it is stored, unchecked, and reports whether that is the last.
func (s Snapshot) Links(after int64) (links []Link, last bool, err error) {
	if err := s.tx.Where("seq > ?", after).Order("seq").Limit(pageSize).Find(&links).Error; err != nil {
		return nil, false, unavailable(err)
	}
	fitting, err := linksThatFit(s.tx, links)
	return links[:fitting], fitting == len(links) && fitting < pageSize, err
}

// Proposals returns those of a page's proposals that exist and can be read.
func (s Snapshot) Proposals(ids []policy.ID) (map[policy.ID]Proposal, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var rows []proposalRow
	err := s.tx.Where("id IN ?", ids).Find(&rows).Error
	found := make(map[policy.ID]Proposal, len(rows))
	for _, row := range rows {
		if p, damage := s.keys.proposal(row); damage == nil {
			found[p.ID] = p
		}
	}
	return found, unavailable(err)
}

// Revision returns one published policy, or the zero value.
func (s Snapshot) Revision(id RevisionID) (r Revision, err error) {
	err = s.tx.Where("id = ?", id).Find(&r).Error
	return r, unavailable(err)
}

// InForce returns the policy that was published last, or the zero value.
func (s Snapshot) InForce() (r Revision, err error) {
	err = s.tx.Order("id DESC").Limit(1).Find(&r).Error
	return r, unavailable(err)
}

// Census counts the records that the chain must account for.
type Census struct{ Proposals, Revisions int64 }

// Census counts them, which reads a whole index.
func (s Snapshot) Census() (c Census, err error) {
	err = s.tx.Raw(`SELECT
		(SELECT count(*) FROM proposals) AS proposals,
		(SELECT count(*) FROM revisions) AS revisions`).Scan(&c).Error
	return c, unavailable(err)
}
