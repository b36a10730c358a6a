package engine

import (
	"fmt"
	"slices"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Alerts tells channels of what needs attention. Each alert is logged too, since a group need not have a channel.
type Alerts struct {
	policy *policy.Policy
	cards  card.Builder
	access Access
	clock  clockwork.Clock
}

// Raise tells the proposal's own groups, oversight and any others.
func (a *Alerts) Raise(tx *Tx, title, text string, others ...policy.GroupName) {
	a.raise(tx, store.Notice{Title: title, Text: text}, others...)
}

func (a *Alerts) raise(tx *Tx, notice store.Notice, others ...policy.GroupName) {
	groups := slices.Concat(tx.Audience(), others, []policy.GroupName{a.policy.Oversight})
	warning := store.Warning{Title: notice.Title, Proposal: tx.ID, Action: tx.Action}
	tx.Change.Warnings = append(tx.Change.Warnings, warning)
	tx.Apply(lifecycle.Alerted{Channels: a.policy.Destinations(groups...), Notice: notice})
}

// Announce returns the change that audits, logs and posts something that concerns no one proposal.
func (a *Alerts) Announce(entry store.Entry, notice store.Notice, channels []policy.Channel) store.Change {
	entry.At = now(a.clock)
	change := Announcement(entry, notice, channels)
	change.Warnings = []store.Warning{{Title: notice.Title}}
	return change
}

// Announcement is [Alerts.Announce] for news that is no warning. The entry has its time.
func Announcement(entry store.Entry, notice store.Notice, channels []policy.Channel) store.Change {
	change := store.Change{Entries: []store.Entry{entry}}
	for _, channel := range channels {
		job := store.Job{Kind: store.PostNotice, Channel: channel, Notice: notice, CreatedAt: entry.At}
		change.Jobs = append(change.Jobs, job)
	}
	return change
}

// WarnOfTrouble tells the owners once the gate can do no more about an outcome. It also posts the card, which holds
// the evidence and the buttons: an action that needed no review has not had one.
func (a *Alerts) WarnOfTrouble(tx *Tx, before store.Proposal) {
	alreadyWarned := lifecycle.Troubled(before) && before.State == tx.State
	if tx.Err != nil || !lifecycle.Troubled(tx.Proposal) || alreadyWarned {
		return
	}
	responsible := a.access.Responsible(tx.Proposal)
	tx.Apply(lifecycle.Routed{Channels: a.policy.Channels(responsible...), Routing: tx.Routing})

	what := fmt.Sprintf("“%s”: %s", a.cards.Headline(tx.Proposal), card.Evidence(tx.Proposal))
	if tx.State == store.Contradictory {
		a.Raise(tx, "The target does not show what was sent", what+" Check the target.")
		return
	}
	settleLine := command.Line(command.Settle, string(tx.ID), command.Outcome.Placeholder())
	text := fmt.Sprintf("%s Countersign will not retry it. "+
		"Someone from %s must look at the target, and then say what they found on its card, or type: %s",
		what, policy.JoinGroups(responsible), settleLine)
	a.raise(tx, store.Notice{Title: "An action may have happened", Text: text, Asks: store.Settling})
}

// RevokeAltered ends a proposal whose stored intent no longer matches its digest, and raises the alarm.
func (a *Alerts) RevokeAltered(tx *Tx) {
	tx.Apply(lifecycle.Revoked{
		Codes: []string{measure.DigestMismatch},
		Note:  "The stored action no longer matched the digest that was shown.",
	})
	a.WarnOfAlteration(tx)
}

// WarnOfAlteration only raises the alarm.
func (a *Alerts) WarnOfAlteration(tx *Tx) {
	a.Raise(tx, "A stored proposal was altered", fmt.Sprintf(
		"A proposal of %s by %s no longer matches what was shown and approved, so it was not sent. "+
			"Someone or something has changed the database: find out who.", tx.Action, tx.Agent))
}
