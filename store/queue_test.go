package store_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAPersonsWriteGoesAheadOfLargeOnes(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		s := db.Open(t)
		large := func(id policy.ID) store.Proposal {
			p := pending(id)
			p.Claims.Why = strings.Repeat("x", 100<<10)
			return p
		}
		create(t, s, large("stored"))

		var writes sync.WaitGroup
		start := func(needs store.Needs, op store.Op) {
			writes.Go(func() { must(t, s.Write(t.Context(), needs, op)) })
			synctest.Wait()
		}
		var commits [][]policy.ID
		s.OnCommit(func(c store.Commit) { commits = append(commits, slices.Sorted(maps.Keys(c.Proposals))) })

		queued := make(chan struct{})
		start(store.Needs{}, func(*store.View) (store.Change, error) { <-queued; return store.Change{}, nil })
		start(store.Needs{}, just(creation(large("new"))))
		start(store.Needs{Proposals: []policy.ID{"stored"}}, editing("stored", revise))
		for i := range 200 {
			start(store.Needs{}, just(creation(pending(policy.ID(fmt.Sprint("small-", i))))))
		}
		start(store.Needs{Urgent: true}, just(creation(pending("click"))))
		close(queued)
		writes.Wait()

		equal(t, "the click is in the first commit", slices.Contains(commits[0], "click"), true)
		for _, id := range []policy.ID{"new", "stored"} {
			alone := slices.ContainsFunc(commits, func(ids []policy.ID) bool { return slices.Equal(ids, []policy.ID{id}) })
			equal(t, string(id)+" has a commit of its own", alone, true)
		}
		equal(t, "what is stored", len(load(t, s, "stored").Claims.Why), 100<<10)
	})
}

func TestABackgroundWriteWaitsBrieflyAndHoldsUpNoOther(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, db storetest.Database) {
		s := db.Open(t)
		var commits atomic.Int64
		s.OnCommit(func(store.Commit) { commits.Add(1) })
		timed := func(needs store.Needs) time.Duration {
			start := time.Now()
			is(t, s.Write(t.Context(), needs, just(store.Change{Entries: []store.Entry{{}}})), nil)
			return time.Since(start)
		}
		var writes sync.WaitGroup
		defer writes.Wait()

		for _, needs := range []store.Needs{{}, {Urgent: true}} {
			commits.Store(0)
			writes.Go(func() { timed(store.Needs{Background: true}) })
			synctest.Wait()
			equal(t, "the wait behind a background write", timed(needs), 0)
			equal(t, "commits", commits.Load(), 1)
			writes.Wait()
		}

		// A steady stream of them must not keep the batch open, for themselves or for a write outside any batch.
		const longest = 2 * time.Millisecond
		for range 20 {
			writes.Go(func() {
				equal(t, "a background write is in time", timed(store.Needs{Background: true}) <= longest, true)
			})
			time.Sleep(longest / 3)
		}
		start := time.Now()
		must(t, s.ReleaseLease(t.Context()))
		equal(t, "a write outside the batch is in time", time.Since(start) <= longest, true)
	})
}
