package card

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const maxNames = 6

// Panel returns the rules of a proposal's review as they stand. The requester may be left out where it
// only matters which groups are asked.
func (b Builder) Panel(p store.Proposal, requester policy.Principal) policy.Panel {
	return b.Policy.Panel(p.Verdict, requester).Escalated(p.Steps())
}

func (b Builder) reviewRows(p store.Proposal, intent policy.Intent) []Row {
	var rows []Row
	add := func(label string, spans ...Span) { rows = append(rows, Row{Label: label, Text: prose(spans...)}) }
	if p.State != store.Denied {
		add("Why it asks", plain(sentence(p.Verdict.Explain())))
	}
	if usage := p.Verdict.Usage(); usage != "" {
		add("Limits", plain(sentence(usage)))
	}
	if before := p.Precedent; before.ID != "" {
		add("Tried before", plain("The same request, "), literal(before.ID), plain(", was "), strong(string(before.State)), plain(" when this one came"))
	}
	if len(p.Verdict.Seats) > 0 {
		add("Who decides", b.deciders(p, intent)...)
	}

	proposer := prose(literal(p.Agent))
	if p.Undoes != "" {
		proposer = prose(plain(Brief(b.Policy.Name(intent.OnBehalfOf))+", to undo "), literal(p.Undoes))
	} else if intent.OnBehalfOf != "" {
		proposer = append(proposer, plain(" for "+Brief(b.Policy.Name(intent.OnBehalfOf))), muted(" (the agent's claim)"))
	}
	add("Proposed by", proposer...)
	if p.Supersedes != "" {
		add("Replaces", literal(p.Supersedes), plain(", whose approvals do not carry over"))
	}
	if p.UndoneBy != "" {
		add("Its undo", plain("proposal "), literal(p.UndoneBy), plain(", which is "+string(p.UndoState)))
	}
	if p.State != store.Denied {
		add("Credential", literal(intent.Call.Credential))
	}
	if p.State == store.Pending {
		add("Expires", moment(p.ExpiresAt))
	}
	return rows
}

func (b Builder) deciders(p store.Proposal, intent policy.Intent) Text {
	panel := b.Panel(p, intent.OnBehalfOf)
	text := prose(plain(capital(panel.Describe())))
	if groups := p.Verdict.Groups(); len(groups) == 1 && groups[0] == p.Verdict.Owner {
		text = append(text, plain(", which owns the resource"))
	}
	if p.State != store.Pending {
		return text
	}
	listed, others := panel.Awaited(p.Seated())
	if len(listed) == 0 {
		return text
	}
	names := make([]string, min(len(listed), maxNames))
	for i := range names {
		names[i] = Brief(b.Policy.Name(listed[i]))
	}
	list := strings.Join(names, ", ")
	if others || len(listed) > maxNames {
		list += " and others"
	}
	return append(text, muted(" (open to "+list+")"))
}

// Roster is a fingerprint of the people whom the policy puts on a waiting card, to tell when that is stale.
func (b Builder) Roster(p store.Proposal) string {
	var roster []string
	panel := b.Panel(p, "")
	for _, group := range panel.Eligible(p.Verdict.Seats...) {
		listed, more := panel.Candidates(group)
		for _, who := range listed {
			roster = append(roster, b.Policy.Name(who))
		}
		roster = append(roster, strconv.FormatBool(more), string(panel.Pace(group).EscalateTo))
	}
	return policy.DigestOf([]byte(strings.Join(roster, "\n"))).Short()
}

// Escalatable returns the seats that are due and can go further up.
func (b Builder) Escalatable(p store.Proposal) []policy.GroupName {
	panel := b.Panel(p, "")
	return slices.DeleteFunc(slices.Compact(panel.Due(p.Seated())), func(seat policy.GroupName) bool { return panel.Pace(seat).EscalateTo == "" })
}

func (b Builder) buttons(p store.Proposal, now time.Time) []Button {
	switch {
	case p.State == store.Pending:
		buttons := append([]Button{
			{clip(Visible(p.Wording.Button), MaxButtonLabel), Primary, token(Approve, p)},
			{"Reject", Danger, token(Reject, p)},
		}, b.editButtons(p)...)
		if len(b.Escalatable(p)) > 0 {
			buttons = append(buttons, Button{"Escalate", Secondary, Request{Escalate, p.ID, p.Digest, len(p.Escalations)}.Token()})
		}
		return buttons
	case p.State == store.Approved:
		return []Button{{"Revoke", Danger, token(Revoke, p)}}
	case p.State == store.Indeterminate && p.Done():
		return settleButtons(p)
	case lifecycle.UndoableAt(p, now):
		return []Button{{"Undo", Secondary, token(Undo, p)}}
	default:
		return nil
	}
}

func escalationRows(p store.Proposal) []Row {
	rows := make([]Row, len(p.Escalations))
	for i, e := range p.Escalations {
		opening := plain("With no answer in time, it was escalated")
		if e.By.Who != "" {
			opening = plain(Brief(e.By.Name) + " escalated it")
		}
		rows[i] = Row{Text: prose(opening, plainf(" to %s, who can now decide for %s, ", e.To, e.Seat), moment(e.At))}
	}
	return rows
}

// Reminder asks again for a decision. The caller adds whom it mentions.
func (b Builder) Reminder(p store.Proposal, job store.Job) Card {
	c := b.Summary(p, job.CreatedAt)
	c.Key, c.Status, c.Tags = noticeKey(job), "Still waiting", nil
	c.add(Section{Rows: []Row{{Text: prose(
		plainf("It needs %s, and expires ", policy.DescribeSeats(b.Panel(p, "").Due(p.Seated()))), moment(p.ExpiresAt),
		plain(". Its card is above, or type "), literal(showLine(p.ID)),
	)}}})
	c.Footer = b.footer(p.ID, "")
	return c
}

// Trace follows a proposal from the rule that asked for review to the platform's last answer about each card.
func (b Builder) Trace(p store.Proposal) []string {
	if p.Verdict.Outcome != policy.Review {
		return nil
	}
	causes := map[policy.Cause]string{policy.TierApplies: "its tier", policy.Predecessor: "its predecessor", policy.UnknownOutcome: "an earlier attempt", policy.IsUndo: "the rule for undos", policy.CoolingDown: "an earlier rejection"}
	var asked []string
	for _, reason := range p.Verdict.Reasons {
		if reason.Rule != "" {
			asked = append(asked, fmt.Sprintf("the %s %s", reason.Cause, reason.Rule))
		} else {
			asked = append(asked, causes[reason.Cause])
		}
	}
	steps := []string{fmt.Sprintf("It needs review because of %s, and the owner of its resource is %s.", strings.Join(asked, " and "), p.Verdict.Owner)}
	for _, group := range b.Panel(p, "").Eligible(p.Verdict.Seats...) {
		channels := b.Policy.Channels(group)
		if len(channels) == 0 {
			steps = append(steps, fmt.Sprintf("The group %s has no channel, so its card is in the console alone.", group))
		} else {
			steps = append(steps, fmt.Sprintf("The channel of %s is %s: %s.", group, channels[0], lastAnswer(p, channels[0])))
		}
	}
	return steps
}

func lastAnswer(p store.Proposal, channel policy.Channel) string {
	i := p.CardIn(channel)
	if i < 0 {
		return "no card was sent there"
	}
	switch c := p.Cards[i]; {
	case c.Error != "":
		return "the last try failed (" + strings.TrimPrefix(c.Error, string(channel)+": ") + ")"
	case c.MessageID == "" && c.Queued:
		return "the card is waiting for its turn, as fast as the platform allows"
	case c.MessageID == "":
		return "it was over before its card could be posted"
	case c.FilesRefused != "":
		return "the card is posted without its files, and sends reviewers to the console (" + c.FilesRefused + ")"
	case c.FilesOwed:
		return "the card is posted, and its files are on their way"
	default:
		return "the card is posted, as message " + c.MessageID
	}
}

// Traced returns a proposal's card with where it was sent.
func (b Builder) Traced(c Card, p store.Proposal) Card {
	section := Section{Heading: "Where its card went"}
	for _, step := range b.Trace(p) {
		section.Rows = append(section.Rows, Row{Text: prose(plain(sentence(step)))})
	}
	c.add(section)
	return c
}
