package query

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Measures shows how review is working, to people and to monitoring. It does nothing until it is asked.
type Measures struct {
	Policies *engine.Policies
	Store    *store.Store
	Outbox   *outbox.Runner

	live   atomic.Pointer[measure.Live]
	recent measure.Recent
	queues measure.Queues
}

// Dashboard returns the last days of what the viewer's groups own.
func (m *Measures) Dashboard(
	ctx context.Context, viewer policy.Account, days int, by measure.Dimension,
) (bot.Dashboard, error) {
	snap := m.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	scope := measure.Scope{Everything: snap.Access.Oversees(who), Groups: who.Groups}
	overview, err := m.recent.Overview(ctx, m.Store.MeasureSource(), snap.Now(), days, by, scope)
	if err != nil {
		return bot.Dashboard{}, err
	}
	backlog, err := m.Backlog(ctx)
	dashboard := bot.Dashboard{
		Overview: overview, Scope: scope, Queues: measure.QueueTable(backlog.Queues, scope),
		GroupsUnknown: snap.Access.MayMissSome(who),
	}
	if scope.Everything {
		dashboard.Owed = measure.Owed(backlog.Open)
	}
	return dashboard, err
}

// Backlog implements [bot.Measures].
func (m *Measures) Backlog(ctx context.Context) (bot.Backlog, error) {
	snap := m.Policies.Current()
	source := m.Store.MeasureSource()
	queues, err := m.queues.Read(ctx, source, snap.Policy, snap.Now())
	if err != nil {
		return bot.Backlog{}, err
	}
	open, err := source.OpenReviews(ctx, snap.Now())
	return bot.Backlog{Queues: queues, Open: open}, err
}

// OldestJobAge implements [bot.Measures].
func (m *Measures) OldestJobAge() time.Duration { return m.Outbox.OldestAge() }

// StartCounting implements [bot.Measures].
func (m *Measures) StartCounting() { m.live.CompareAndSwap(nil, measure.NewLive()) }

// Counted implements [bot.Measures].
func (m *Measures) Counted(ctx context.Context) (map[measure.Key]*measure.Figures, error) {
	return m.live.Load().Read(ctx, m.Store.MeasureSource())
}

// Committed counts a commit, once counting has started.
func (m *Measures) Committed(commit store.Commit) {
	if live := m.live.Load(); live != nil {
		live.Committed(commit)
	}
}
