package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// NotifierName names a way to send notices: [ByMail], or an entry of `notifiers` in the settings.
type NotifierName string

// ByMail is the notifier that mails a group's members.
const ByMail NotifierName = "email"

// A recipient of notices is a [Channel] outside chat, written `email:PERSON` or `notifier:NAME`.
const (
	mailboxes Platform = "email"
	notifiers Platform = "notifier"
)

// Notifier returns the one that sends notices to the channel. It is empty for a channel in chat.
func (c Channel) Notifier() NotifierName {
	switch c.Platform() {
	case mailboxes:
		return ByMail
	case notifiers:
		return NotifierName(c.ID())
	default:
		return ""
	}
}

// IsRecipient reports whether the channel is outside chat, and so gets notices in the place of cards.
func (c Channel) IsRecipient() bool { return c.Notifier() != "" }

// Addressee returns the person whose mailbox the channel is, or "".
func (c Channel) Addressee() Principal {
	if c.Platform() != mailboxes {
		return ""
	}
	return Principal(c.ID())
}

// Address returns the e-mail address of a mailbox, or "".
func (p *Policy) Address(mailbox Channel) string { return p.people[mailbox.Addressee()].Email }

// Recipients returns the groups' notifiers and the mailboxes of their people, once each. Whether a person gets a
// given notice is decided when it is sent.
func (p *Policy) Recipients(groups ...GroupName) []Channel {
	var recipients []Channel
	for _, name := range groups {
		group := p.group(name)
		for _, notifier := range group.Notify {
			if notifier != ByMail {
				recipients = append(recipients, notifiers.Channel(string(notifier)))
			}
		}
		for _, who := range group.mailed() {
			if p.people[who].Email != "" {
				recipients = append(recipients, mailboxes.Channel(string(who)))
			}
		}
	}
	slices.Sort(recipients)
	return slices.Compact(recipients)
}

// Destinations returns all that hears of the groups' cards, reminders and alerts: their channels and recipients.
func (p *Policy) Destinations(groups ...GroupName) []Channel {
	return append(p.Channels(groups...), p.Recipients(groups...)...)
}

// ReviewRecipients is [Policy.Recipients] for cards and reminders, which also go to stand-ins. Alerts do not.
func (p *Policy) ReviewRecipients(groups ...GroupName) []Channel {
	recipients := p.Recipients(groups...)
	for _, name := range groups {
		group := p.groups[name]
		for _, who := range group.StandIns {
			if slices.Contains(group.Notify, ByMail) && p.people[who].Email != "" {
				recipients = append(recipients, mailboxes.Channel(string(who)))
			}
		}
	}
	return slices.Compact(sorted(recipients))
}

// ReviewDestinations is [Policy.Destinations] for cards and reminders.
func (p *Policy) ReviewDestinations(groups ...GroupName) []Channel {
	return append(p.Channels(groups...), p.ReviewRecipients(groups...)...)
}

// mailed returns the people who may get mail through the group.
func (g Group) mailed() []Principal {
	if !slices.Contains(g.Notify, ByMail) {
		return nil
	}
	return g.Members
}

// Unaddressed returns the people who should get mail and have no address.
func (p *Policy) Unaddressed() []Principal {
	var people []Principal
	for _, group := range p.groups {
		people = append(people, group.mailed()...)
	}
	hasAddress := func(who Principal) bool { return p.people[who].Email != "" }
	return slices.Compact(sorted(slices.DeleteFunc(people, hasAddress)))
}

// Unreachable returns the groups that can be sent a card or an alert, and have no destination for it.
func (p *Policy) Unreachable() []GroupName {
	groups := []GroupName{p.Oversight}
	for _, group := range p.groups {
		groups = append(groups, group.EscalateTo)
	}
	for _, a := range p.actions {
		groups = append(groups, p.groupsInvolved(a)...)
	}
	return slices.DeleteFunc(p.GroupNames(), func(name GroupName) bool {
		return !slices.Contains(groups, name) || len(p.Destinations(name)) > 0
	})
}

// Confidential reports whether the action's data is above `internal`. That of an unknown action may be.
func (p *Policy) Confidential(name ActionName) bool {
	a := p.action(name)
	return a == nil || a.Data.above(internalData)
}

func (g Group) checkNotify(deployment *Deployment) {
	if deployment == nil {
		return
	}
	at := g.At.Key("notify")
	for _, name := range g.Notify {
		switch {
		case slices.Contains(deployment.Notifiers, name):
		case name == ByMail:
			at.Faultf(`needs a mail server, and the settings have no "smtp" section`)
		default:
			at.Faultf("%s", yamlfile.Unknown("notifier", name, sorted(deployment.Notifiers)))
		}
	}
}
