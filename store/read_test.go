package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

type groups = []policy.GroupName

// sample stores a to g, in that order.
func sample(t *testing.T, db storetest.Database) *store.Store {
	proposal := func(id policy.ID, agent policy.AgentName, due time.Time, owner policy.GroupName, seats ...policy.GroupName) store.Proposal {
		p := pending(id)
		p.Agent, p.DueAt, p.Verdict.Owner, p.Verdict.Seats = agent, due, owner, seats
		return p
	}
	s, done := db.Open(t), time.Time{}
	create(t, s,
		proposal("a", "helpdesk", noon.Add(time.Hour), "ops"),
		proposal("b", "billing", noon, "dev_ops", "finance"),
		proposal("c", "helpdesk", noon, "dev-ops"),
		proposal("d", "billing", done, "ops"),
		proposal("e", "helpdesk", done, "ops", "finance"),
		proposal("f", "billing", done, "Ops"),
		proposal("g", "billing", done, "ops"),
	)
	return s
}

func TestListsAreFilteredAndPaged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := sample(t, db)
		for _, test := range []struct {
			filter             store.Filter
			newest, unfinished string
		}{
			{store.Filter{}, "gf ed cb a ", "bc a "},
			{store.Filter{Agent: "helpdesk"}, "ec a ", "ca "},
			{store.Filter{Groups: groups{}}, "", ""},
			{store.Filter{Groups: groups{"ops"}}, "ge da ", "a "},
			{store.Filter{Groups: groups{"dev_ops"}}, "b ", "b "},
			{store.Filter{Groups: groups{"finance", "dev-ops"}}, "ec b ", "bc "},
			{store.Filter{Done: true}, "gf ed ", ""},
			{store.Filter{Done: true, Groups: groups{}}, "", ""},
			{store.Filter{Done: true, Groups: groups{"ops", "finance"}}, "ge d ", ""},
			{store.Filter{Done: true, Groups: groups{"ops"}, Agent: "billing"}, "gd ", ""},
		} {
			equal(t, fmt.Sprintf("newest %+v", test.filter), pages(t, func(last store.Proposal) (store.Page, error) {
				return s.NewestPage(t.Context(), test.filter, last.Seq, 2)
			}), test.newest)
			equal(t, fmt.Sprintf("unfinished %+v", test.filter), pages(t, func(last store.Proposal) (store.Page, error) {
				return s.UnfinishedPage(t.Context(), test.filter, last.Position(), 2)
			}), test.unfinished)
		}
	})
}

// pages reads a list to its end, and returns its ids with a space after each page.
func pages(t *testing.T, next func(last store.Proposal) (store.Page, error)) string {
	t.Helper()
	var ids []byte
	var last store.Proposal
	for {
		page, err := next(last)
		if must(t, err); len(page.Proposals) == 0 {
			return string(ids)
		}
		for _, last = range page.Proposals {
			ids = append(ids, last.ID...)
		}
		ids = append(ids, ' ')
	}
}

func TestDueListsOnlyWhatHasComeDue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := sample(t, db)
		due := func(now time.Time, after store.Position) []store.Position {
			found, err := s.Due(t.Context(), now, after, 10)
			must(t, err)
			return found
		}
		want := []store.Position{{DueAt: noon, ID: "b"}, {DueAt: noon, ID: "c"}}
		equal(t, "just before", due(noon.Add(-time.Microsecond), store.Position{}), nil)
		equal(t, "on the dot", due(noon, store.Position{}), want)
		equal(t, "after the first", due(noon, want[0]), want[1:])
	})
}

func TestLookUpsByID(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := sample(t, db)
		done, err := s.DoneOrClaimable(t.Context(), slices.Concat([]policy.ID{"a", "d"}, make([]policy.ID, 1000), []policy.ID{"g"}))
		must(t, err)
		equal(t, "done", done, []policy.ID{"d", "g"})
		_, err = s.Proposal(t.Context(), "z")
		is(t, err, store.ErrNotFound)
	})
}
