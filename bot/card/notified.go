package card

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Deliveries returns the messages that say whether a proposal has reached its reviewers: its cards in chat, and
// the notices of each group that has no channel. One notice that got through is enough for a group.
func (b Builder) Deliveries(p store.Proposal) []store.Card {
	isNotice := func(c store.Card) bool { return c.Channel.IsRecipient() }
	if !slices.ContainsFunc(p.Cards, isNotice) {
		return p.Cards
	}
	deliveries := slices.DeleteFunc(slices.Clone(p.Cards), isNotice)
	for _, group := range lifecycle.Panel(b.Policy, p, "").Eligible(p.Verdict.Seats...) {
		notices := b.noticesTo(group, p)
		reached := slices.ContainsFunc(notices, func(c store.Card) bool { return c.MessageID != "" })
		if !reached && len(b.Policy.Channels(group)) == 0 {
			deliveries = append(deliveries, notices...)
		}
	}
	return deliveries
}

func (b Builder) noticesTo(group policy.GroupName, p store.Proposal) []store.Card {
	recipients := b.Policy.ReviewRecipients(group)
	return slices.DeleteFunc(slices.Clone(p.Cards), func(c store.Card) bool {
		return !slices.Contains(recipients, c.Channel)
	})
}

// noticeSteps trace a group's notices: those that were sent, those that are queued, and each that is failing.
func (b Builder) noticeSteps(p store.Proposal, group policy.GroupName) []string {
	notices := b.noticesTo(group, p)
	if len(notices) == 0 && len(b.Policy.Recipients(group)) > 0 {
		return []string{fmt.Sprintf("No notice was sent to %s. One goes only to those who can act.", group)}
	}
	var sent, queued, steps []string
	for _, notice := range notices {
		switch {
		case notice.MessageID != "":
			sent = append(sent, string(notice.Channel))
		case notice.Error == "":
			queued = append(queued, string(notice.Channel))
		default:
			steps = append(steps, fmt.Sprintf("A notice for %s could not be sent (%s).", group, notice.Error))
		}
	}
	if len(sent) > 0 {
		steps = append(steps, fmt.Sprintf("A notice for %s was sent to %s.", group, english.WordSeries(sent, "and")))
	}
	if len(queued) > 0 {
		names := english.WordSeries(queued, "and")
		steps = append(steps, fmt.Sprintf("A notice for %s is queued for %s.", group, names))
	}
	return steps
}
