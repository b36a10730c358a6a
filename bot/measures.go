package bot

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Measures is what monitoring reads.
type Measures interface {
	// Backlog reads from the database what waits for people.
	Backlog(ctx context.Context) (Backlog, error)
	// OldestJobAge is how long this replica's oldest job has been due.
	OldestJobAge() time.Duration
	// StartCounting has what this replica commits counted from now on.
	StartCounting()
	// Counted returns the figures since StartCounting, which must have been called. See [measure.Live.Read].
	Counted(ctx context.Context) (map[measure.Key]*measure.Figures, error)
}

// Backlog is what waits for people, across all replicas.
type Backlog struct {
	Queues map[policy.GroupName]measure.Queue
	Open   store.OpenReviews
}
