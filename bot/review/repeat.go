package review

import (
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// repeatGrounds are those on which the second click of a double click is refused.
var repeatGrounds = []policy.Ground{
	engine.TooLate, engine.NotApplicable, measure.DuplicateClick, policy.AlreadyApproved,
}

var decisionKinds = map[card.Verb]store.DecisionKind{
	card.Approve:  store.Approval,
	card.Reject:   store.Rejection,
	card.Edit:     store.Editing,
	card.Override: store.Overriding,
}

// repeats reports whether the press was refused only because the same person has done the same already.
// The refusal may be nil.
func (b press) repeats(p store.Proposal, refusal *policy.Refusal) bool {
	if refusal == nil || !slices.Contains(repeatGrounds, refusal.Ground) {
		return false
	}
	if b.request.Verb == card.Revoke {
		return p.StoppedBy != "" && p.StoppedBy == b.who.Who
	}
	return slices.ContainsFunc(p.Decisions, func(d store.Decision) bool {
		return d.Reviewer.Who == b.who.Who && b.asksFor(d)
	})
}

// asksFor reports whether the press would give that decision.
func (b press) asksFor(d store.Decision) bool {
	switch b.request.Verb {
	case card.Allow:
		return d.Kind == store.Approval && d.Grant != ""
	case card.Settle:
		as, _ := card.SettleForm(b.request)
		return d.Kind == store.Settling && d.Reason.Code == string(as)
	default:
		return d.Kind == decisionKinds[b.request.Verb]
	}
}
