package store_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAuditNamesTheEntryThatBreaksTheChain(t *testing.T) {
	forged := fmt.Sprintf(`UPDATE audit_entries SET entry = '{}', hash = '%s' WHERE seq = 1`, policy.DigestOf([]byte("{}")).Hex())
	for _, test := range []struct {
		name      string
		entries   int
		tampering string
		sound     int
		want      error
	}{
		{"whole, over several pages", 1001, `SELECT 1`, 1001, nil},
		{"edited", 3, `UPDATE audit_entries SET entry = '{"seq":2}' WHERE seq = 2`, 1, broken(2, "was altered")},
		{"edited and rehashed", 3, forged, 1, broken(2, "was altered")},
		{"the last edited and rehashed", 1, forged, 0, broken(1, "was altered")},
		{"removed", 3, `DELETE FROM audit_entries WHERE seq = 2`, 1, broken(2, "is missing")},
		{"cut short", 3, `DELETE FROM audit_entries WHERE seq = 3`, 2, broken(3, "is missing")},
		{"emptied", 3, `DELETE FROM audit_entries`, 0, broken(1, "is missing")},
	} {
		t.Run(test.name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, db storetest.Database) {
				s := db.Open(t)
				must(t, write(t, s, just(store.Change{Entries: make([]store.Entry, test.entries)})))
				db.Exec(t, test.tampering)

				var sound int
				var last error
				for _, last = range s.Audit(t.Context()) {
					if last == nil {
						sound++
					}
				}
				equal(t, "sound entries", sound, test.sound)
				equal(t, "error", fmt.Sprint(last), fmt.Sprint(test.want))
			})
		})
	}
}

func broken(seq int, how string) error { return fmt.Errorf("audit entry %d %s", seq, how) }
