package store

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// indexCondition picks one of the partial indexes that begin with the audience.
type indexCondition string

const (
	isOpen      indexCondition = "due_at IS NOT NULL"
	isDone      indexCondition = "due_at IS NULL"
	isUnsettled indexCondition = "unsettled"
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

// audiencesAmong selects the audiences of the proposals in one index. Unless groups is nil, it keeps those
// that have one of the groups.
func audiencesAmong(db *gorm.DB, among indexCondition, groups []policy.GroupName) *gorm.DB {
	return Filter{Groups: groups}.apply(db.Table(fmt.Sprintf(distinctAudiences, among))).Select("audience")
}
