package bot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// routing works out, for a pending proposal, where its cards belong and when its reviewers are next chased.
// It follows every change to the seats.
func (c *core) routing(p store.Proposal, now time.Time) lifecycle.Routed {
	panel := c.cards.Panel(p, "")
	groups := panel.Eligible(p.Verdict.Seats...)
	routed := lifecycle.Routed{Channels: c.Policy.Channels(groups...)}
	routed.Roster = c.cards.Roster(p)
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
		for _, at := range []time.Time{escalationAt(turn, pace), reminderAt(turn, pace)} {
			if !at.IsZero() && (routed.WakeAt.IsZero() || at.Before(routed.WakeAt)) {
				routed.WakeAt = at
			}
		}
	}
	return routed
}

func (c *core) reroute(e *edit) {
	if e.State == store.Pending {
		e.apply(c.routing(e.Proposal, e.now))
	}
}

func escalationAt(turn store.Turn, pace policy.Pace) time.Time {
	if pace.EscalateAfter == 0 {
		return time.Time{}
	}
	return turn.Since.Add(pace.EscalateAfter)
}

// reminderAt doubles the wait each time, so that a long one does not fill the channel.
func reminderAt(turn store.Turn, pace policy.Pace) time.Time {
	switch {
	case pace.RemindAfter == 0:
		return time.Time{}
	case turn.RemindedAt.IsZero():
		return turn.Since.Add(pace.RemindAfter)
	default:
		return turn.RemindedAt.Add(max(turn.RemindedAt.Sub(turn.Since), pace.RemindAfter))
	}
}

// escalate opens the seats to the next group up. It removes no seat, and extends nothing.
func (b ballot) escalate(e *edit) (Answer, *policy.Refusal) {
	panel, refusal := b.steering(e)
	if refusal != nil {
		return Answer{}, refusal
	}
	seats := slices.DeleteFunc(b.cards.Escalatable(e.Proposal), func(seat policy.GroupName) bool { return !b.voter.in(panel.Eligible(seat)...) })
	switch {
	case b.request.Which != len(e.Escalations): // a second press of the same button must not go a step further
		return Answer{}, policy.Refuse(tooLate, "It has just been escalated. Look at its card again.")
	case len(seats) == 0: // or a later level could take over an earlier one's seat
		return Answer{}, policy.Refuse(notApplicable, "You can only escalate a seat that you could fill, and whose turn it is. This has none.")
	}
	var groups []policy.GroupName
	for _, seat := range seats {
		groups = append(groups, panel.Pace(seat).EscalateTo)
		e.apply(lifecycle.Escalated{Account: b.voter.account, Escalation: store.Escalation{Seat: seat, To: panel.Pace(seat).EscalateTo, By: b.voter.Reviewer, At: e.now}})
	}
	b.reroute(e)
	return Answer{Kind: Reply, Text: fmt.Sprintf("Someone from %s can now decide it too. It expires no later than before.", policy.JoinGroups(slices.Compact(groups)))}, nil
}

// chase sends the reminders and makes the escalations whose time has come.
func (s sweeper) chase(ctx context.Context) error {
	for now := s.now(); ; {
		ids, err := s.Store.Waking(ctx, now, sweepBatch)
		if err == nil {
			err = sideBySide(ids, func(id policy.ID) error {
				_, err := s.edit(ctx, id, s.nudge)
				return err
			})
		}
		if err != nil || len(ids) < sweepBatch {
			return err
		}
	}
}

func (s sweeper) nudge(e *edit) {
	if e.State != store.Pending {
		return
	}
	come := func(at time.Time) bool { return !at.IsZero() && !e.now.Before(at) }
	panel := s.cards.Panel(e.Proposal, "")
	var reminded []policy.GroupName
	for _, turn := range e.Turns {
		switch pace := panel.Pace(turn.Seat); {
		case come(escalationAt(turn, pace)):
			e.apply(lifecycle.Escalated{Escalation: store.Escalation{Seat: turn.Seat, To: pace.EscalateTo, At: e.now}})
		case come(reminderAt(turn, pace)):
			reminded = append(reminded, turn.Seat)
		}
	}
	if len(reminded) > 0 {
		e.apply(lifecycle.Reminded{Seats: reminded, Channels: s.Policy.Channels(panel.Eligible(reminded...)...)})
	}
	s.reroute(e)
}
