package store

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// half is the condition of one of the two indexes that begin with the audience.
type half string

const (
	isOpen half = "due_at IS NOT NULL"
	isDone half = "due_at IS NULL"
)

// distinctAudiences is SELECT DISTINCT audience, but it skips along the index instead of reading all of it.
const distinctAudiences = `(
	WITH RECURSIVE found (audience) AS (
		SELECT min(audience) FROM proposals WHERE %[1]s
		UNION ALL
		SELECT (SELECT min(audience) FROM proposals WHERE %[1]s AND audience > found.audience)
		FROM found WHERE audience IS NOT NULL
	) SELECT audience FROM found WHERE audience IS NOT NULL
) AS audiences`

// audiencesAmong selects the audiences in that half of the proposals. Unless groups is nil, they have one of them.
func audiencesAmong(db *gorm.DB, among half, groups []policy.GroupName) *gorm.DB {
	return Filter{Groups: groups}.apply(db.Table(fmt.Sprintf(distinctAudiences, among))).Select("audience")
}
