package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func marking(markers ...store.Marker) store.Op { return just(store.Change{Markers: markers}) }

func TestTheLastValueOfAMarkerCountsWithinABatchAndAfterIt(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		s := db.Open(t)
		flag, cursor := store.NewFlag("failing", "slack:C1"), store.SeqCursor("retained")
		expect := func(wantSet bool, wantSeq int64) store.Op {
			return func(v *store.View) (store.Change, error) {
				set, flagErr := v.IsSet(flag)
				seq, cursorErr := v.Seq(cursor)
				equal(t, "flag", set, wantSet)
				equal(t, "cursor", seq, wantSeq)
				return store.Change{}, errors.Join(flagErr, cursorErr)
			}
		}

		must(t, together(t, s, expect(false, 0), marking(flag.Set(), cursor.Set(7)), expect(true, 7))...)
		must(t, together(t, s, expect(true, 7))...)
		must(t, together(t, s, marking(flag.Clear(), cursor.Set(3)), expect(false, 3))...)
		must(t, together(t, s, expect(false, 3))...)
	})
}

func TestASessionsCursorOutlivesBlindingAndIsPrunedOnceOld(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := db.Open(t)
		old, recent := store.SessionCursor("helpdesk", "old"), store.SessionCursor("helpdesk", "recent")
		const digested store.TimeCursor = "digested"
		later := noon.Add(time.Hour)
		must(t, write(t, s, marking(old.Set(noon), recent.Set(later), digested.Set(noon))))

		must(t, s.UseKeys(t.Context(), []store.DataKey{storetest.Key}), s.Prune(t.Context(), noon))
		equal(t, "rows under the plain hash", db.Count(t, "SELECT count(*) FROM markers WHERE id = '"+string(recent)+"'"), 0)
		for cursor, want := range map[store.TimeCursor]time.Time{old: {}, recent: later, digested: noon} {
			at, err := s.Time(t.Context(), cursor)
			must(t, err)
			equal(t, string(cursor), at, want)
		}
	})
}
