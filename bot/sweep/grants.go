package sweep

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// grantKept is how long a grant is kept after its time is up, so that a late `revoke` still finds it.
const grantKept = time.Hour

// sweepGrants sends back to review what rests on a grant that was ended early, and deletes the old grants on which
// nothing rests. A reservation would send such a proposal back too, but a pause or its agent may delay that.
func (s *Sweeper) sweepGrants(ctx context.Context, snap *engine.Snapshot) error {
	grants, err := s.Store.Grants(ctx)
	ended := map[policy.ID]bool{}
	var old []policy.ID
	for _, grant := range grants {
		if grant.Ended {
			ended[grant.ID] = true
		}
		if snap.Now().Sub(grant.ExpiresAt) > grantKept {
			old = append(old, grant.ID)
		}
	}
	if len(ended)+len(old) == 0 {
		return err
	}

	var needed sync.Map
	err = engine.ForEachUnfinished(ctx, s.Store, store.Filter{State: store.Approved}, func(p store.Proposal) error {
		needed.Store(p.Verdict.Grant.ID, true)
		if !ended[p.Verdict.Grant.ID] {
			return nil
		}
		return sendBackToReview(ctx, snap, p)
	})
	if err != nil {
		return err
	}
	return s.Store.DeleteGrants(ctx, slices.DeleteFunc(old, func(id policy.ID) bool {
		_, isNeeded := needed.Load(id)
		return isNeeded
	}))
}

func sendBackToReview(ctx context.Context, snap *engine.Snapshot, p store.Proposal) error {
	intent, altered := p.Thaw()
	if altered != nil { // its reservation revokes it
		return nil
	}
	next, err := snap.Admission.Redrafted(ctx, p, intent)
	if err != nil {
		return err
	}
	_, err = snap.Records.UpdateNeeding(ctx, p.ID, engine.DecisionNeeds(p), func(tx *engine.Tx) {
		if tx.State == store.Approved {
			next.Supersede(tx, engine.GrantLost)
		}
	})
	return err
}
