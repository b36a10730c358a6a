package gate_test

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/store"
)

// checkLimits adds up what the shop did in the windows that end then.
func (s *simulation) checkLimits(end time.Time) {
	refunded := 0
	credited := map[subject]int{}
	for _, e := range s.byID {
		c, landed := e.landing()
		switch age := end.Sub(c.at); {
		case !landed:
		case e.action == "refund" && e.approvedIn == 0 && age < refundWindow:
			refunded += c.args.Cents
		case e.action == "credit" && age < creditWindow:
			credited[e.subject()] += c.args.Cents
		}
	}
	s.require("A limit", refunded <= refundBudget, "%d was refunded unreviewed within %s", refunded, refundWindow)
	for to, cents := range credited {
		s.require("A limit", cents <= creditCap, "%d was credited to %q within %s", cents, to.order, creditWindow)
	}
}

// isOrdered reports whether people approved it, and the gate sends it.
func (e *expectation) isOrdered() bool { return e.approvedIn != 0 && e.action != "shell" }

// checkSequence holds a call that people approved against the others that they approved on its order.
func (s *simulation) checkSequence(e *expectation, c shopCall) {
	if !e.isOrdered() {
		return
	}
	for _, other := range s.othersOnOrder(e) {
		if !other.isOrdered() {
			continue
		}
		inFlight := slices.ContainsFunc(other.sent, func(earlier shopCall) bool {
			return earlier.fate.reply == hangs && c.at.Sub(earlier.at) < shopTimeout
		})
		s.require("The order", !inFlight, "%s left while the call of %s was in flight", e, other)

		switch {
		case other.approvedIn > e.approvedIn:
			s.require("The order", !other.tookEffect(), "%s left after %s, which was approved later", e, other)
		case other.waitsAt(c.at):
			s.require("The order", s.mayPass(e, other, c), "%s passed %s, which was approved first", e, other)
		case len(other.sent) > 0:
			s.reach("ran in order")
		}
	}
}

// waitsAt reports whether it was approved, and had yet to leave, at the end of that instant.
func (e *expectation) waitsAt(at time.Time) bool {
	var state store.State
	for _, move := range e.moves {
		if !move.at.After(at) {
			state = move.to
		}
	}
	lapsed := e.override != nil && at.Sub(e.override.at) >= modelOverrideLife
	return state == store.Approved && at.Before(e.expires) && !lapsed
}

// mayPass reports whether the earlier proposal is paused, was turned away before e's first try, or is stuck.
func (s *simulation) mayPass(e, earlier *expectation, c shopCall) bool {
	firstTry := slices.IndexFunc(s.calls, func(tried shopCall) bool { return tried.ID == e.id })
	if firstTry < 0 {
		firstTry = len(s.calls)
	}
	turnedAway := slices.ContainsFunc(s.calls[:firstTry], func(tried shopCall) bool {
		return tried.ID == earlier.id && tried.turnedAway
	})
	return s.isPaused(earlier.action) || turnedAway || c.at.Sub(earlier.approvedAt) >= modelPatience
}
