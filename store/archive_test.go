package store_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAnArchiveYieldsEveryProposalInOrderOfArrival(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		var want, got []policy.ID
		var proposals []store.Proposal
		for i := 1001; i > 0; i-- { // more than two pages, and not in the order of their ids
			p := pending(policy.ID(fmt.Sprint(i)))
			want, proposals = append(want, p.ID), append(proposals, p)
		}
		create(t, db.Open(t), proposals...)

		archive, err := store.OpenArchive(t.Context(), string(db))
		if err != nil {
			t.Fatal(err)
		}
		defer archive.Close()
		for p, err := range archive.Proposals(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, p.ID)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if _, err := archive.Proposal(t.Context(), "missing"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
	})
}
