package bot

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// alert tells the proposal's own groups, oversight and any others. It is logged too, since none of them need have a channel.
func (c *core) alert(e *edit, title, text string, others ...policy.GroupName) {
	e.change.Warnings = append(e.change.Warnings, store.Warning{Title: title, Proposal: e.ID, Action: e.Action})
	e.apply(lifecycle.Alerted{
		Channels: c.Policy.Channels(slices.Concat(e.Audience(), others, []policy.GroupName{c.Policy.Oversight})...),
		Notice:   store.Notice{Title: title, Text: text},
	})
}

// announce records something that concerns no one proposal, and tells of it in the channels.
func (c *core) announce(entry store.Entry, notice store.Notice, channels []policy.Channel) store.Change {
	entry.At = c.now()
	change := announcement(entry, notice, channels)
	change.Warnings = []store.Warning{{Title: notice.Title}}
	return change
}

func announcement(entry store.Entry, notice store.Notice, channels []policy.Channel) store.Change {
	change := store.Change{Entries: []store.Entry{entry}}
	for _, channel := range channels {
		change.Jobs = append(change.Jobs, store.Job{Kind: store.PostNotice, Channel: channel, Notice: notice, CreatedAt: entry.At})
	}
	return change
}

// warnOfTrouble tells the owners once the gate can do no more about an outcome. It also gives them the
// card, which an action that needed no review has not had, since that holds the evidence and the buttons.
func (c *core) warnOfTrouble(e *edit, before store.Proposal) {
	if e.err != nil || !lifecycle.Troubled(e.Proposal) || (lifecycle.Troubled(before) && before.State == e.State) {
		return
	}
	e.apply(lifecycle.Routed{Channels: c.Policy.Channels(c.answerable(e.Proposal)...), Routing: e.Routing})
	summary := c.cards.Headline(e.Proposal)
	if e.State == store.Contradictory {
		c.alert(e, "The target does not show what was sent", fmt.Sprintf("“%s”: %s Check the target.", summary, card.Evidence(e.Proposal)))
		return
	}
	c.alert(e, "An action may have happened", fmt.Sprintf("“%s”: %s It will not be sent again. Look at the target, and then say what you found on its card, or type: %s",
		summary, card.Evidence(e.Proposal), command.Line(command.Settle, string(e.ID), "executed|failed")))
}

func (c *core) revokeAltered(e *edit) {
	e.apply(lifecycle.Revoked{Codes: []string{measure.DigestMismatch}, Note: "The stored action no longer matched the digest that was shown."})
	c.alertAltered(e)
}

func (c *core) alertAltered(e *edit) {
	c.alert(e, "A stored proposal was altered", fmt.Sprintf(
		"A proposal of %s by %s no longer matches what was shown and approved, so it was not sent. Someone or something has changed the database: find out who.", e.Action, e.Agent))
}
