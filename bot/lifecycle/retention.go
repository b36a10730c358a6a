package lifecycle

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// RetentionDeferred has retention come back to a proposal later.
type RetentionDeferred struct{ Until time.Time }

func (e RetentionDeferred) apply(m *move) {
	m.p.EraseAt = e.Until
	m.dirty = true
}

// Erased removes all that an agent, a target or a reviewer wrote, and all that was derived from it. The
// digest, the people, the codes and the times stay.
type Erased struct{ Requester policy.Principal }

func (e Erased) apply(m *move) {
	p := m.p
	p.Action = recordedAction(*p)
	p.Intent = nil
	p.Claims = store.Claims{}
	p.Counterparties = nil
	p.GrantScopes = nil
	if !InDoubt(*p) { // until it is settled, people and the next attempt must know where to look
		p.Resource = ""
	}
	p.Wording = policy.Wording{Reversibility: p.Wording.Reversibility}
	p.Note = ""
	p.Answer = ""
	p.Result = nil
	p.ResultMasks = nil
	p.Seen = nil
	p.Override.Closure = withoutComment(p.Override.Closure)
	p.SecondLook.Closure = withoutComment(p.SecondLook.Closure)
	for i := range p.Decisions {
		p.Decisions[i].Comment = ""
	}
	p.Amendments = slices.Clone(p.Amendments)
	for i := range p.Amendments {
		p.Amendments[i].Edits = nil
	}
	p.Verdict.Charges = nil
	p.Verdict.Reasons = slices.Clone(p.Verdict.Reasons)
	for i, code := range p.Verdict.Codes() {
		p.Verdict.Reasons[i].Text = record.ErasedGround(code)
	}
	p.Retention = store.Retention{ErasedAt: m.now, WasFor: e.Requester}
	m.dirty = true
	m.audit(store.Entry{Event: store.EventErased})
}

func withoutComment(closure *store.Decision) *store.Decision {
	if closure == nil {
		return nil
	}
	erased := *closure
	erased.Comment = ""
	return &erased
}
