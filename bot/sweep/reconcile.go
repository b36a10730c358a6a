package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const reconcileRetry = 5 * time.Second

// reconcileOnRequest checks the pending proposals against the settings of this start, against each new policy,
// and whenever a passkey changes. Approved ones are checked as they are dispatched.
func (s *Sweeper) reconcileOnRequest(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-s.Policies.ReconcileRequests():
		case <-retry:
		case <-ctx.Done():
			return
		}
		retry = nil
		err := s.Policies.Do(func(snap *engine.Snapshot) error { return s.reconcileAll(ctx, snap) })
		if err != nil && ctx.Err() == nil {
			s.Log.Error("waiting proposals could not be checked against the policy", "error", err)
			retry = s.Clock.After(reconcileRetry)
		}
	}
}

func (s *Sweeper) reconcileAll(ctx context.Context, snap *engine.Snapshot) error {
	each := func(p store.Proposal) error { return reconcile(ctx, snap, p) }
	return errors.Join(
		engine.ForEachUnfinished(ctx, s.Store, store.Filter{State: store.Pending}, each),
		snap.Records.ReleaseHolds(ctx),
		s.Store.ProtectActions(ctx, snap.Policy.ActionsWithSecrets()),
	)
}

func reconcile(ctx context.Context, snap *engine.Snapshot, p store.Proposal) error {
	if renewed, err := snap.Admission.RenewIfOutdated(ctx, p); renewed {
		return err
	}
	// What must be signed also depends on the passkeys, which the transaction reads.
	if _, altered := p.Thaw(); altered == nil && routedAsPolicySays(snap, p) && !p.Verdict.NeedsSignature() {
		return nil
	}

	approvers := snap.Directory.Approvers(ctx, p)
	_, err := snap.Records.UpdateNeeding(ctx, p.ID, store.Needs{Thawed: &p}, func(tx *engine.Tx) {
		if tx.State != store.Pending {
			return
		}
		if intent, stands := snap.Admission.StillStands(tx); stands {
			tx.FreeLapsedSeats(snap.Access.Panel(tx.Proposal, intent.OnBehalfOf), approvers)
			snap.Router.Reroute(tx)
		}
	})
	return err
}

func routedAsPolicySays(snap *engine.Snapshot, p store.Proposal) bool {
	routing := snap.Router.Routing(p, snap.Now())
	lacksCard := func(channel policy.Channel) bool { return p.CardIn(channel) < 0 }
	return routing.Roster == p.Roster && routing.WakeAt.Equal(p.WakeAt) &&
		slices.Equal(routing.SharedIn, p.SharedIn) && !slices.ContainsFunc(routing.Channels, lacksCard)
}
