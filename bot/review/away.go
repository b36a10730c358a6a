package review

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const longestAbsence = 30 * 24 * time.Hour

// goAway records an absence, in the place of any earlier one.
func (h *Handler) goAway(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	if refusal := snap.Access.CheckMember(who); refusal != nil {
		return snap.Records.Refuse(ctx, who, refusal)
	}
	now := snap.Now()
	until, ok := command.ParseUntil(arg(cmd, command.Until), now)
	if !ok || !until.After(now) || until.Sub(now) > longestAbsence {
		return slip("Nothing was done. Say when you are back, within 30 days: a duration such as 8h, 3d or 2w, "+
			"or a date such as %s.", now.AddDate(0, 0, 7).Format(time.DateOnly)), nil
	}

	absence := store.Absence{Who: who.Who, Account: who.Account, Until: until}
	if named := arg(cmd, command.StandIn); named != "" {
		absence.StandIn, _ = snap.Policy.FindTyped(named) // an unknown name is lent nothing
		absence.Lent = snap.Policy.Lendable(who.Who, absence.StandIn, who.Groups)
		if len(absence.Lent) == 0 || who.LookupErr != nil {
			return snap.Records.Refuse(ctx, who, who.Explain(notAStandIn(snap.Policy, who, named)))
		}
	}
	var confirmation card.Card
	err := h.updateAbsences(ctx, snap, who, func(tx *engine.Tx, others []store.Absence, _ bool) {
		confirmation = snap.Cards.Away(absence, others)
		entry := store.Entry{
			At: tx.Now, Event: store.EventAway, By: who.Who, Account: who.Account,
			StandIn: absence.StandIn, Groups: absence.Lent, Codes: []string{"until:" + until.Format(time.RFC3339)},
		}
		tx.Add(store.Change{Absences: new(append(others, absence)), Entries: []store.Entry{entry}})
	})
	return replyWith(confirmation), err
}

func notAStandIn(rules *policy.Policy, who engine.Person, named string) *policy.Refusal {
	var keys []string
	for _, standIn := range rules.StandIns(who.Who, who.Groups) {
		keys = append(keys, string(standIn))
	}
	advice := "No group of yours lists anyone under stand_ins, so leave the name out."
	if len(keys) > 0 {
		advice = "Name " + english.WordSeries(keys, "or") + "."
	}
	problem := "cannot stand in for you"
	if _, known := rules.FindTyped(named); !known {
		problem = "is an unknown name"
	}
	return policy.Refuse(policy.NoAuthority, "Nothing was done: %s %s. %s", card.Brief(named), problem, advice)
}

// comeBack ends the sender's absence. That only takes authority away, so they need none.
func (h *Handler) comeBack(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := sender(ctx, snap, cmd)
	if who.Refusal != nil {
		return snap.Records.Refuse(ctx, who, who.Refusal)
	}
	var answer bot.Answer
	err := h.updateAbsences(ctx, snap, who, func(tx *engine.Tx, others []store.Absence, wasAway bool) {
		if !wasAway {
			answer = slip("You are not marked as away.")
			return
		}
		entry := store.Entry{At: tx.Now, Event: store.EventBack, By: who.Who, Account: who.Account}
		tx.Add(store.Change{Absences: &others, Entries: []store.Entry{entry}})
		answer = reply("You are back. You get pings again, and nobody stands in for you.")
	})
	return answer, err
}

// updateAbsences runs change in a transaction, with everybody else's absences.
func (h *Handler) updateAbsences(
	ctx context.Context, snap *engine.Snapshot, who engine.Person,
	change func(tx *engine.Tx, others []store.Absence, wasAway bool),
) error {
	defer h.Policies.RequestReconcile() // so that whoever can now decide is mailed about what already waits
	return snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		all, err := tx.View.Absences(tx.Now)
		tx.Fail(err)
		isTheirs := func(absence store.Absence) bool { return snap.Policy.Resolve(absence.Who) == who.Who }
		others := slices.DeleteFunc(slices.Clone(all), isTheirs)
		change(tx, others, len(others) < len(all))
	})
}
