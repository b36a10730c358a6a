package bot

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// alert tells the proposal's own groups, oversight and any others. It is logged too, since none of them need have a channel.
func (c *core) alert(e *edit, title, text string, others ...policy.GroupName) {
	c.Log.Warn(title, "proposal", e.ID, "action", e.Action)
	e.apply(lifecycle.Alerted{
		Channels: c.Policy.Channels(slices.Concat(e.Audience(), others, []policy.GroupName{c.Policy.Oversight})...),
		Notice:   store.Notice{Title: title, Text: text},
	})
}

// announce records something that concerns no one proposal, and tells of it in the channels.
func (c *core) announce(entry store.Entry, notice store.Notice, channels []policy.Channel) store.Change {
	c.Log.Warn(notice.Title)
	entry.At = c.now()
	change := store.Change{Entries: []store.Entry{entry}}
	for _, channel := range channels {
		change.Jobs = append(change.Jobs, store.Job{Kind: store.PostNotice, Channel: channel, Notice: notice, CreatedAt: entry.At})
	}
	return change
}

func (c *core) warnIfUnknown(e *edit) {
	if e.State == store.Indeterminate {
		c.alert(e, "An action may have happened", fmt.Sprintf(
			"“%.300s” was sent, and no clear answer came back. It will not be sent again. Check the target before anyone repeats it.", c.cards.Redact(e.Proposal).Wording.Summary))
	}
}

func (c *core) revokeAltered(e *edit) {
	e.apply(lifecycle.Revoked{Codes: []string{"digest_mismatch"}, Note: "The stored action no longer matched the digest that was shown."})
	c.alert(e, "A stored proposal was altered", fmt.Sprintf(
		"A proposal of %s by %s no longer matches its digest, so it was revoked and nothing ran. Someone or something has changed the database: find out who.", e.Action, e.Agent))
}
