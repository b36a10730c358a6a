package engine

import (
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Selectable is what decides which proposals a reviewer may select together.
type Selectable struct {
	Action   policy.ActionName
	Likeness policy.Likeness
	Size     int
}

// Selectable returns the zero value unless the proposal waits on a card of its own, and could have shared one.
func (v *Views) Selectable(p store.Proposal) Selectable {
	if !v.Waits(p) || p.SharedCard != "" || p.Undoes != "" || p.Size() > card.MaxSharedSize {
		return Selectable{}
	}
	intent, err := p.Thaw()
	if err != nil {
		return Selectable{}
	}
	likeness := v.cards.Policy.Likeness(intent, p.Wording).Under(p.Verdict)
	if likeness.Max == 0 {
		return Selectable{}
	}
	return Selectable{p.Action, likeness, p.Size()}
}

// Waits reports whether the proposal can still be decided.
func (v *Views) Waits(p store.Proposal) bool {
	return p.State == store.Pending && !lifecycle.ExpiredBy(p, now(v.records.clock))
}
