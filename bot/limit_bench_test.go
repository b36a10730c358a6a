package bot_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// BenchmarkLimitCheck reads a 30-day budget that has been charged once a second for as long as the history goes.
func BenchmarkLimitCheck(b *testing.B) {
	now := time.Date(2027, 3, 27, 12, 0, 0, 0, time.UTC)
	charge := policy.Charge{Budget: policy.DigestOf(nil), Window: policy.Period(30 * 24 * time.Hour)}
	for name, create := range map[string]func(testing.TB) storetest.Database{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		for _, history := range []int{1_000, 1_100_000} {
			b.Run(fmt.Sprintf("%s/%d", name, history), func(b *testing.B) {
				db := create(b)
				s := db.Open(b)
				for width := 1; width <= 1<<20; width *= 16 {
					db.Exec(b, fmt.Sprintf(
						`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO tallies SELECT 'used %s %d ' || (%d - i), %[3]d FROM n`,
						history/width, charge.Budget.Hex()[:32], width, int(now.Unix())/width))
				}
				for b.Loop() {
					err := s.Write(b.Context(), store.Needs{}, func(view *store.View) (store.Change, error) {
						used, err := view.Sum(lifecycle.UsageKeys(charge, now))
						if used < history {
							b.Errorf("%d is used, want at least %d", used, history)
						}
						return store.Change{}, err
					})
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
