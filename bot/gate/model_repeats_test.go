package gate_test

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// isAskedBy reports whether the request is the proposal's to the letter, before or after an edit.
func (e *expectation) isAskedBy(w wish) bool {
	return e.action == w.action && e.onBehalfOf == w.onBehalfOf && slices.Contains(e.versions, w.args)
}

// finished is also true of a call that was accepted, and is only being verified.
func (e *expectation) finished() bool { return e.stored.Done() || e.stored.State == store.Executed }

// mayHaveChangedOrder reports whether the agent was told of an effect that it must not get twice.
func (e *expectation) mayHaveChangedOrder() bool {
	told := inState(store.Executed, store.Verified, store.Contradictory, store.Indeterminate)
	return told(e) && e.terms().tier != policy.Prepare
}

// landing returns the call with which it took effect. The shop ignores those that follow.
func (e *expectation) landing() (shopCall, bool) {
	i := slices.IndexFunc(e.sent, func(c shopCall) bool { return c.fate.acts })
	if i < 0 {
		return shopCall{}, false
	}
	return e.sent[i], true
}

// othersOnOrder returns every other proposal on the same order, in any spelling.
func (m *model) othersOnOrder(e *expectation) (others []*expectation) {
	for _, other := range m.byID {
		if other != e && sameOrder(other.args.Order, e.args.Order) {
			others = append(others, other)
		}
	}
	return others
}

func (s *simulation) factsChangedSince(e *expectation) bool {
	return e.action == "credit" && len(e.sent) > 0 && e.sent[0].stock != s.shop.stock
}

// checkJoin is for a request that was answered with an earlier proposal.
func (s *simulation) checkJoin(w wish, e *expectation) {
	s.reach("joined a repeat")
	s.require("G3", e != nil && e.isAskedBy(w), "another request was answered with %s", e)
	if w.args != e.versions[0] {
		s.reach("joined an edit")
	}
	if w.key != "" || !e.finished() {
		return
	}

	s.reach("joined a finished proposal")
	s.require("A true answer", !s.factsChangedSince(e), "%s answered a repeat, though its facts have changed", e)
	own, landed := e.landing()
	for _, other := range s.othersOnOrder(e) {
		later, otherLanded := other.landing()
		ranSince := landed && otherLanded && later.at.After(own.at)
		s.require("A true answer", !ranSince, "%s answered a repeat, though %s has run since", e, other)
	}
}

// checkNotJoined is for a request that became a proposal of its own.
func (s *simulation) checkNotJoined(w wish, report bot.Report) {
	for _, e := range s.asked {
		if w.key != "" {
			s.require("G3", e.key != w.key, "a repeat of %s under its key became a proposal of its own", e)
			continue
		}
		if !e.isAskedBy(w) {
			continue
		}
		overdue := !time.Now().Before(e.stored.DueAt)
		s.require("One effect", e.finished() || overdue, "a repeat of %s became a second open proposal", e)
		if !e.mayHaveChangedOrder() || !e.finished() || time.Since(e.ended) >= modelRetention {
			continue
		}

		s.reach("reviewed a repeat after a change")
		s.require("One effect", report.State != store.Approved, "a repeat of %s needs no review", e)
		s.require("One effect", s.mayBeOutOfDate(e), "%s is still true, and did not answer its repeat", e)
		named := s.byID[report.Precedent.ID]
		s.require("A true answer", named != nil && named.isAskedBy(w), "the repeat of %s does not name an earlier one", e)
	}
}

// mayBeOutOfDate reports whether its facts have changed, or anything else was tried on its order since.
func (s *simulation) mayBeOutOfDate(e *expectation) bool {
	triedSince := func(attempt store.Attempt) bool { return !attempt.StartedAt.Before(e.stored.Attempts[0].StartedAt) }
	return s.factsChangedSince(e) || slices.ContainsFunc(s.othersOnOrder(e), func(other *expectation) bool {
		return slices.ContainsFunc(other.stored.Attempts, triedSince)
	})
}

// checkCooldown holds a new proposal against the last no that a person gave to its action on its order.
func (s *simulation) checkCooldown(e *expectation, state store.State) {
	last, found := s.cooldowns[e.subject()]
	if !found || time.Since(last.since) >= modelCooldown {
		return
	}
	s.reach("cooled down when " + string(last.state))
	if last.args.Order != e.args.Order {
		s.reach("cooled down under another spelling")
	}
	s.require("The cool-down", state != store.Approved, "%s needs no review, though one was just %s", e, last.state)

	last.args.Order = e.args.Order
	same := last.args == e.args
	s.require("The cool-down", state == store.Denied || !same, "%s was just %s, and is %s", e, last.state, state)
}
