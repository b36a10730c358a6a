//go:build linux

package faultrun

import (
	"context"
	"database/sql"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/store/storetest"
)

// noticeWithin is how long the gate is given to pause after a failover, and then to be ready again.
const noticeWithin = time.Minute

// losses is what failovers did to proposals, found by comparing the old primary with the new one. It comes from
// the databases alone, so nothing that the gate does afterwards can widen what it excuses.
type losses struct {
	failedOver atomic.Bool

	changed sync.Map // ids of those that the new primary lacked, or had in an older state
	open    sync.Map // ids of those that were open on the new primary
	batches sync.Map // ids of the shared cards that the new primary lacked
}

func (l *losses) lostBatch(id string) bool {
	_, found := l.batches.Load(id)
	return found
}

func (l *losses) rolledBack(id string) bool {
	_, found := l.changed.Load(id)
	return found
}

func (l *losses) wasOpen(id string) bool {
	_, found := l.open.Load(id)
	return found
}

// failOver promotes a standby that has lagged, under running replicas and agents, and then plays the operator.
func (r *run) failOver(ctx context.Context, hold func()) bool {
	r.traffic.stopped.Store(true) // the jobs are saved for the lag
	defer r.traffic.stopped.Store(false)
	standby := r.postgres.Standby(r)
	await(ctx, noticeWithin, func() bool { return r.replicas.allReady(ctx) })
	standby.Lag(r)
	r.traffic.stopped.Store(false)

	// Only a process that has seen a lost commit can know of it.
	r.replicas.awaitAcknowledgements(ctx)
	hold()
	for _, proxy := range r.toPrimary {
		proxy.Cut()
	}
	standby.Promote(r)
	lostSome := r.compare(ctx, r.postgres.Database, standby.Database)
	r.switchTo(standby.Server)
	if lostSome {
		r.recoverFromLoss(ctx)
	}
	return lostSome
}

func (r *run) switchTo(primary *storetest.Server) {
	if err := r.postgres.Stop(storetest.Immediate); err != nil {
		r.Errorf("stop the old primary: %v", err)
	}
	r.postgres = primary
	r.database = primary.Database
	for _, proxy := range r.toPrimary {
		proxy.Redirect(primary)
		proxy.Restore()
	}
}

// compare notes the losses, and reports whether there are any.
func (r *run) compare(ctx context.Context, old, promoted storetest.Database) (lostSome bool) {
	r.losses.failedOver.Store(true)
	kept := r.rowsOf(ctx, promoted)
	for id, row := range r.rowsOf(ctx, old) {
		if kept[id].open {
			r.losses.open.Store(id, true)
		}
		if kept[id] != row {
			r.losses.changed.Store(id, true)
			r.count("lost by a failover: proposals' latest commits")
			lostSome = true
		}
	}
	keptCards := r.sharedCardsOf(ctx, promoted)
	for _, id := range r.sharedCardsOf(ctx, old) {
		if !slices.Contains(keptCards, id) {
			r.losses.batches.Store(id, true)
		}
	}
	return lostSome
}

func (r *run) sharedCardsOf(ctx context.Context, database storetest.Database) (ids []string) {
	err := eachRow(ctx, database, "SELECT id FROM shared_cards", func(next *sql.Rows) error {
		ids = append(ids, "")
		return next.Scan(&ids[len(ids)-1])
	})
	if err != nil {
		r.Errorf("read the shared cards: %v", err)
	}
	return ids
}

type proposalRow struct {
	hash string
	open bool
}

func (r *run) rowsOf(ctx context.Context, database storetest.Database) map[string]proposalRow {
	rows := map[string]proposalRow{}
	err := eachRow(ctx, database, "SELECT id, md5(state || progress), due_at IS NOT NULL FROM proposals", func(next *sql.Rows) error {
		var id string
		var row proposalRow
		err := next.Scan(&id, &row.hash, &row.open)
		rows[id] = row
		return err
	})
	if err != nil && ctx.Err() == nil {
		r.Errorf("read the proposals at a failover: %v", err)
	}
	return rows
}

// recoverFromLoss does as docs/operating/data.md says: once the gate has paused, it sees to it that no agent is still
// retrying, and then resumes.
func (r *run) recoverFromLoss(ctx context.Context) {
	const paused = `SELECT count(*) FROM head WHERE pauses <> '[]'`
	if !await(ctx, noticeWithin, func() bool { return pause(ctx, 50*time.Millisecond) && r.database.Count(r, paused) > 0 }) {
		r.breach(unnoticedLoss, "the gate did not pause")
		return
	}
	r.traffic.stopped.Store(true)
	calm := func() bool { return r.traffic.proposing.Load() == 0 && r.replicas.allReady(ctx) }
	if !await(ctx, noticeWithin, calm) {
		r.breach(stuckGate, "the replicas were not ready again after a failover")
	}
	replica := r.replicas[0]
	if output, err := exec.CommandContext(ctx, replica.binary, "resume", "--config", replica.settings).CombinedOutput(); err != nil {
		r.breach(stuckGate, "resume: %v: %s", err, output)
	}
}

// awaitAcknowledgements waits until each replica has acknowledged a few more proposals.
func (f fleet) awaitAcknowledgements(ctx context.Context) {
	const few = 3
	wanted := map[*replica]int64{}
	for _, replica := range f {
		wanted[replica] = replica.acknowledgements.Load() + few
	}
	await(ctx, aimFor, func() bool {
		return !slices.ContainsFunc(f, func(r *replica) bool { return r.acknowledgements.Load() < wanted[r] })
	})
}

func (f fleet) allReady(ctx context.Context) bool {
	return !slices.ContainsFunc(f, func(r *replica) bool { return !r.ready(ctx) })
}

func (r *replica) ready(ctx context.Context) bool {
	p := r.serving.Load()
	if p == nil {
		return false
	}
	probe, _ := http.NewRequestWithContext(ctx, http.MethodGet, p.url+"/readyz?exclude=chat", nil) // the URL is valid
	response, err := p.web.Do(probe)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
