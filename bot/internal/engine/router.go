package engine

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Router works out where a pending proposal's cards belong, and when it is next due a reminder or an escalation.
type Router struct {
	policy  *policy.Policy
	signing Signing
	cards   card.Builder
}

// Reroute must follow every change to a pending proposal's seats.
func (r Router) Reroute(tx *Tx) {
	if tx.State == store.Pending && tx.Verdict.NeedsSignature() {
		tx.Apply(lifecycle.SigningChecked{Obstacle: r.signing.obstacle(tx)})
	}
	if tx.State == store.Pending {
		tx.Apply(r.Routing(tx.Proposal, tx.Now))
	}
}

// Routing returns the routing that the proposal should have now.
func (r Router) Routing(p store.Proposal, now time.Time) lifecycle.Routed {
	panel := lifecycle.Panel(r.policy, p, "")
	groups := panel.Eligible(p.Verdict.Seats...)

	routed := lifecycle.Routed{Channels: r.policy.Channels(groups...)}
	if p.SharedCard != "" {
		routed.SharedIn = routed.Channels
		routed.Channels = nil
	}
	routed.Roster = r.cards.Roster(p)
	for _, group := range groups {
		if !slices.Contains(p.Verdict.Seats, group) {
			routed.Deputies = append(routed.Deputies, group)
		}
	}
	for _, seat := range slices.Compact(panel.Due(p.Seated())) {
		turn := store.Turn{Seat: seat, Since: now}
		if i := slices.IndexFunc(p.Turns, func(t store.Turn) bool { return t.Seat == seat }); i >= 0 {
			turn = p.Turns[i]
		}
		routed.Turns = append(routed.Turns, turn)

		pace := panel.Pace(seat)
		for _, at := range []time.Time{EscalationAt(turn, pace), ReminderAt(turn, pace)} {
			if !at.IsZero() && (routed.WakeAt.IsZero() || at.Before(routed.WakeAt)) {
				routed.WakeAt = at
			}
		}
	}
	return routed
}

// EscalationAt returns when the seat escalates by itself, or zero if it never does.
func EscalationAt(turn store.Turn, pace policy.Pace) time.Time {
	if pace.EscalateAfter == 0 {
		return time.Time{}
	}
	return turn.Since.Add(pace.EscalateAfter)
}

// ReminderAt returns when the seat's next reminder is due, or zero if it gets none. The wait doubles each time,
// so that reminders do not fill the channel.
func ReminderAt(turn store.Turn, pace policy.Pace) time.Time {
	switch {
	case pace.RemindAfter == 0:
		return time.Time{}
	case turn.RemindedAt.IsZero():
		return turn.Since.Add(pace.RemindAfter)
	default:
		return turn.RemindedAt.Add(max(turn.RemindedAt.Sub(turn.Since), pace.RemindAfter))
	}
}
