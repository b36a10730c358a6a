package sweep

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const remindOfOverrideEvery = 24 * time.Hour

// remindReviewers sends the reminders and makes the escalations whose time has come.
func (s *Sweeper) remindReviewers(ctx context.Context, snap *engine.Snapshot) error {
	now := snap.Now()
	for {
		ids, err := s.Store.Waking(ctx, now, engine.PageSize)
		if err != nil {
			return err
		}
		err = engine.InParallel(ids, func(id policy.ID) error {
			_, err := snap.Records.Update(ctx, id, func(tx *engine.Tx) { remindOrEscalate(snap, tx) })
			return err
		})
		if err != nil || len(ids) < engine.PageSize {
			return err
		}
	}
}

func remindOrEscalate(snap *engine.Snapshot, tx *engine.Tx) {
	if tx.State != store.Pending {
		return
	}
	due := func(at time.Time) bool { return !at.IsZero() && !tx.Now.Before(at) }
	panel := snap.Access.Panel(tx.Proposal, "")
	var reminded []policy.GroupName
	var dueAt time.Time
	for _, turn := range tx.Turns {
		pace := panel.Pace(turn.Seat)
		switch {
		case due(engine.EscalationAt(turn, pace)):
			escalation := store.Escalation{Seat: turn.Seat, To: pace.EscalateTo, At: tx.Now}
			tx.Apply(lifecycle.Escalated{Escalation: escalation})
		case due(engine.ReminderAt(turn, pace)):
			reminded = append(reminded, turn.Seat)
			dueAt = engine.ReminderAt(turn, pace)
		}
	}
	if len(reminded) > 0 {
		remind(tx, reminded, snap.Policy.ReviewDestinations(panel.Eligible(reminded...)...), dueAt)
	}
	snap.Router.Reroute(tx)
}

func remind(tx *engine.Tx, seats []policy.GroupName, channels []policy.Channel, dueAt time.Time) {
	tx.Apply(lifecycle.Reminded{Seats: seats, Channels: channels})
	if tx.SharedCard != "" {
		shared, err := tx.View.SharedCard(tx.SharedCard)
		tx.Fail(err)
		tx.Add(lifecycle.RemindOnShared(shared, tx.Agent, channels, dueAt, tx.Now))
	}
}

// remindOfOverrides tells of each override whose review is overdue, once a day.
func (s *Sweeper) remindOfOverrides(ctx context.Context, snap *engine.Snapshot) error {
	open, err := s.Store.UnderReview(ctx)
	if err != nil {
		return err
	}
	due := func(p store.Proposal, now time.Time) bool { return p.UnderReview() && !now.Before(p.Override.RemindAt) }
	return engine.InParallel(open, func(p store.Proposal) error {
		if !due(p, snap.Now()) {
			return nil
		}
		_, err := snap.Records.Update(ctx, p.ID, func(tx *engine.Tx) {
			if due(tx.Proposal, tx.Now) {
				next := tx.Now.Add(remindOfOverrideEvery)
				tx.Apply(lifecycle.ReviewOverdue{Next: next}, overdueAlert(snap, tx.Proposal))
			}
		})
		return err
	})
}

func overdueAlert(snap *engine.Snapshot, p store.Proposal) lifecycle.Alerted {
	override := p.Approvals()[0]
	reviewers := snap.Access.OverrideReviewers(p)
	text := fmt.Sprintf("%s overrode a review for %s, and gets no new override until someone else from %s "+
		"has looked at it and typed: %s", card.Brief(override.Reviewer.Name), override.Incident, reviewers,
		command.Line(command.Close, string(p.ID), "COMMENT"))
	return lifecycle.Alerted{
		Channels: snap.Policy.Destinations(reviewers, snap.Policy.Oversight, override.Role),
		Notice:   store.Notice{Title: "The review of an override is overdue", Text: text, Asks: store.Closing},
	}
}
