package agents

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// idleness is when an agent's session last proposed, for policies that read history.idle.
type idleness struct {
	key  store.TimeCursor // empty if the policy does not
	last time.Time        // zero if it never has
}

func (s *Service) readIdleness(ctx context.Context, draft *policy.Draft, session string) (idleness, error) {
	if !draft.ReadsIdle {
		return idleness{}, nil
	}
	key := store.SessionCursor(draft.Intent.Agent, session)
	last, err := s.store.Time(ctx, key)
	return idleness{key: key, last: last}, err
}

// at returns how long the session has been idle by then.
func (i *idleness) at(now time.Time) time.Duration {
	if i.last.IsZero() {
		return policy.Never
	}
	return max(0, now.Sub(i.last))
}

// check has the rules run again if another proposal has woken the session since they saw it as idle. Under a
// second counts as awake, so that proposals which come together do not keep restarting each other.
func (i *idleness) check(tx *engine.Tx, judgement *engine.Judgement) {
	if i.key == "" || judgement.Past().Idle < time.Second {
		return
	}
	last := tx.Time(i.key)
	if last.Equal(i.last) {
		return
	}
	tx.PrepareFirst(func(ctx context.Context) error {
		i.last = last
		history := judgement.Past()
		history.Idle = i.at(tx.Now)
		return judgement.Reevaluate(ctx, tx.Now, history)
	})
}

// reset notes that the session has just proposed.
func (i *idleness) reset(tx *engine.Tx) {
	if i.key != "" {
		tx.Put(i.key.Set(tx.Now))
	}
}
