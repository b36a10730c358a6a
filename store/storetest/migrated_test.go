package storetest_test

import (
	"log"
	"os"
	"testing"

	"github.com/countersign-bot/countersign/store/storetest"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("COUNTERSIGN_TEST_ALL", "true"); err != nil { // these tests are about both databases
		log.Fatal(err)
	}
	storetest.Main(m)
}

func TestAMigratedDatabaseKeepsNothingOfAnEarlierTest(t *testing.T) {
	inTurn := func(name string, use func(*testing.T, storetest.Database)) {
		t.Run(name, func(t *testing.T) {
			storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
				if n := db.Count(t, "SELECT count(*) FROM countersign_secrets"); n != 0 {
					t.Errorf("it starts with %d secrets", n)
				}
				use(t, db)
			})
		})
	}
	write := func(t *testing.T, db storetest.Database) {
		if _, err := db.Open(t).SessionKey(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	inTurn("first", write)
	inTurn("after a write", func(t *testing.T, db storetest.Database) { db.Exec(t, "DROP TABLE countersign_secrets") })
	inTurn("after a dropped table", write)
}
