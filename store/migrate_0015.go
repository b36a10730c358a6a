package store

import (
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// migration15 lists the outcomes that need settling. It is in Go because that depends on a proposal's JSON.
func migration15(tx *gorm.DB, _ Rules) error {
	if err := tx.Exec("ALTER TABLE proposals ADD COLUMN unsettled BOOLEAN NOT NULL DEFAULT FALSE").Error; err != nil {
		return err
	}
	err := eachPageWhere(tx, "state IN ('indeterminate', 'contradictory')", func(page []Proposal) error {
		var ids []policy.ID
		for _, p := range page {
			if p.NeedsSettling() {
				ids = append(ids, p.ID)
			}
		}
		return tx.Exec("UPDATE proposals SET unsettled = TRUE WHERE id IN ?", ids).Error
	})
	if err != nil {
		return err
	}
	return tx.Exec("CREATE INDEX proposals_to_settle ON proposals (audience, seq) WHERE unsettled").Error
}
