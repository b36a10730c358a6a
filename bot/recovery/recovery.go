// Package recovery makes a database safe that has gone back in time, by a restore from a backup or by a failover
// that lost commits. Anything that is open in it may have run since, so all of that is ended, and everything is
// paused.
package recovery

import (
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// errRecovered means that another replica has completed the recovery, so what is open now is new.
var errRecovered = errors.New("the recovery is complete")

// EndedProposal is one that was open in the database, and that someone must look for at its target.
type EndedProposal struct {
	ID     policy.ID         `json:"id"`
	Action policy.ActionName `json:"action"`
	Was    store.State       `json:"was"`
	State  store.State       `json:"state"`
}

// run is one restore or one recovery.
type run struct {
	snap  *engine.Snapshot
	store *store.Store
	// afterRollback is set if it deals with lost commits, beside other replicas.
	afterRollback bool
}

// records write under any policy, since the policy only says whom to tell.
func (r run) records() engine.Records { return r.snap.Records.UnderAnyPolicy() }

func (r run) transact(ctx context.Context, needs store.Needs, decide func(*engine.Tx)) error {
	needs.Recovery = r.afterRollback
	return r.records().Transact(ctx, needs, func(tx *engine.Tx) {
		if r.afterRollback && !tx.View.Recovering() {
			tx.Fail(errRecovered)
			return
		}
		decide(tx)
	})
}

func (r run) endAll(ctx context.Context) (ended []EndedProposal, _ error) {
	for page, err := range engine.UnfinishedPages(ctx, r.store, store.Filter{}, store.Position{}) {
		if err != nil {
			return ended, err
		}
		var ids []policy.ID
		for _, p := range page.Proposals {
			if p.State != store.Executed { // that has only its verification to come, which changes nothing
				ids = append(ids, p.ID)
			}
		}
		some, err := r.end(ctx, ids)
		if err != nil {
			return ended, err
		}
		ended = append(ended, some...)
	}
	return ended, nil
}

// end does not apply the clock, which would call an old approval expired, and so claim that it never ran.
func (r run) end(ctx context.Context, ids []policy.ID) ([]EndedProposal, error) {
	ended := make([]EndedProposal, len(ids))
	err := r.transact(ctx, store.Needs{Proposals: ids}, func(all *engine.Tx) {
		for i, id := range ids {
			tx := engine.OpenTx(all.View, all.Now, id)
			if tx.Err == nil && tx.Done() { // another replica was first
				continue
			}
			before := tx.Proposal
			tx.Apply(lifecycle.Restored{})
			r.snap.Alerts.WarnOfTrouble(tx, before)
			doubtPosts(tx.Change.Jobs, before)
			all.Merge(tx)
			ended[i] = EndedProposal{ID: id, Action: tx.Action, Was: before.State, State: tx.State}
		}
	})
	return ended, err
}

// doubtPosts has each new card looked for first, since the database may have forgotten that it was posted.
func doubtPosts(jobs []store.Job, p store.Proposal) {
	for i := range jobs {
		if jobs[i].Kind == store.PostCard {
			jobs[i].InDoubt = true
			jobs[i].CreatedAt = p.CreatedAt
		}
	}
}

// pauseEverything is needed because the database knows nothing of later pauses, idempotency keys or use of limits.
// The notice's text is followed by the command that ends the pause.
func (r run) pauseEverything(ctx context.Context, by string, notice store.Notice) error {
	pause := store.Pause{Scope: policy.Everything, By: by, At: r.snap.Now()}
	notice.Text += card.ResumeLine(pause)
	entry := store.Entry{Event: store.EventRestored}
	if r.afterRollback {
		entry.Codes = []string{"rolled_back"}
	}
	change := r.snap.Alerts.Announce(entry, notice, r.snap.Policy.Channels(r.snap.Policy.Resumers()...))
	change.Recovered = r.afterRollback

	return r.transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		// The database may have forgotten a grant's later uses, or its end.
		endings, err := engine.EndGrants(tx.View, tx.Now, "restored", func(store.Grant) bool { return true })
		tx.Fail(err)
		tx.Change = change.And(endings)
		r.suspendPasskeys(tx)
		pauses := tx.Pauses()
		if slices.Contains(engine.ScopesOf(pauses), pause.Scope) {
			return
		}
		paused := store.Entry{At: pause.At, Event: store.EventPaused, Codes: []string{pause.Scope.String()}}
		tx.Add(store.Change{Entries: []store.Entry{paused}, Pauses: new(append(pauses, pause))})
	})
}
