package engine

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/store"
)

const (
	// PageSize is how many proposals a walk over the backlog reads at a time.
	PageSize = 200
	// Parallelism keeps such a walk to part of a commit, so that proposals and clicks get through beside it.
	Parallelism = 64
)

// UnfinishedPages yields the unfinished proposals that match the filter, from a position on. An error ends it.
func UnfinishedPages(
	ctx context.Context, db *store.Store, filter store.Filter, after store.Position,
) iter.Seq2[store.Page, error] {
	return func(yield func(store.Page, error) bool) {
		for {
			page, err := db.UnfinishedPage(ctx, filter, after, PageSize)
			if !yield(page, err) || err != nil || !page.More {
				return
			}
			after = page.End
		}
	}
}

// ForEachUnfinished works on every unfinished proposal that matches the filter. It stops after a page that fails.
func ForEachUnfinished(
	ctx context.Context, db *store.Store, filter store.Filter, work func(store.Proposal) error,
) error {
	for page, err := range UnfinishedPages(ctx, db, filter, store.Position{}) {
		if err != nil {
			return err
		}
		if err := InParallel(page.Proposals, work); err != nil {
			return err
		}
	}
	return nil
}

// InParallel works on the items at once, so that they share commits. One that fails stops no other.
func InParallel[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(Parallelism)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
