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

func (b Builder) reviewRows(p store.Proposal, intent policy.Intent) []Row {
	var rows []Row
	add := func(label string, spans ...Span) { rows = append(rows, Row{Label: label, Text: prose(spans...)}) }
	if p.State != store.Denied {
		add("Policy says", plain(sentence(p.Verdict.Explain())))
	}
	rows = append(rows, markRows(p)...)
	if usage := p.Verdict.Usage(); usage != "" {
		add("Limits", plain(sentence(usage)))
	}
	rows = append(rows, precedentRows(p)...)
	if len(p.Verdict.Seats) > 0 {
		add("Who decides", b.deciders(p, intent)...)
	}

	rows = append(rows, obstacleRows(p)...)
	proposer := prose(literal(p.Agent))
	if p.Undoes != "" {
		proposer = prose(plain(Brief(b.Policy.Name(intent.OnBehalfOf))+", to undo "), literal(p.Undoes))
	} else if intent.OnBehalfOf != "" {
		requester := Brief(b.Policy.Name(intent.OnBehalfOf))
		proposer = append(proposer, plain(" for "+requester), b.voucher(intent))
	}
	add("Proposed by", proposer...)
	switch {
	case p.LostGrant != "":
		add("Replaces", literal(p.Supersedes), plain(", which grant "), literal(p.LostGrant),
			plain(" had allowed and no longer covers"))
	case p.Supersedes != "":
		add("Replaces", literal(p.Supersedes), plain(", whose approvals do not carry over"))
	}
	if p.UndoneBy != "" {
		add("Its undo", plain("proposal "), literal(p.UndoneBy), plain(", which is "+string(p.UndoState)))
	}
	rows = append(rows, signOffRows(p)...)
	if p.State != store.Denied && !p.Plan.SignOff {
		add("Credential", literal(intent.Call.Credential))
	}
	if p.State == store.Pending {
		add("Expires", moment(p.ExpiresAt))
	}
	return rows
}

func precedentRows(p store.Proposal) []Row {
	before := p.Precedent
	if before.ID == "" {
		return nil
	}
	return []Row{{Label: "Tried before", Text: prose(plain("The same request, "), literal(before.ID),
		plain(". Its state was "), strong(string(before.State)), plain(" when this one came"))}}
}

func (b Builder) deciders(p store.Proposal, intent policy.Intent) Text {
	panel := lifecycle.Panel(b.Policy, p, intent.OnBehalfOf)
	text := prose(plain(capitalize(panel.Describe())))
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
	panel := lifecycle.Panel(b.Policy, p, "")
	for _, group := range panel.Eligible(p.Verdict.Seats...) {
		listed, more := panel.Candidates(group)
		for _, who := range listed {
			roster = append(roster, b.Policy.Name(who))
		}
		roster = append(roster, strconv.FormatBool(more), string(panel.Pace(group).EscalateTo))
	}
	return policy.DigestOf([]byte(strings.Join(roster, "\n"))).Short()
}

func (b Builder) buttons(p store.Proposal, now time.Time) []Button {
	switch {
	case p.State == store.Pending && p.Step > 0:
		return nil
	case p.State == store.Pending:
		buttons := append([]Button{
			{clip(Visible(p.Wording.Button), MaxButtonLabel), Primary, token(Approve, p)},
			{"Reject", Danger, token(Reject, p)},
		}, b.editButtons(p)...)
		buttons = slices.Insert(buttons, 1, b.allowButtons(p)...)
		if len(lifecycle.Escalatable(b.Policy, p)) > 0 {
			request := Request{Verb: Escalate, Proposal: p.ID, Digest: p.Digest, Which: len(p.Escalations)}
			buttons = append(buttons, Button{"Escalate", Secondary, request.Token()})
		}
		return buttons
	case p.State == store.Approved:
		return []Button{{"Revoke", Danger, token(Revoke, p)}}
	case lifecycle.Unsettled(p) && p.Done():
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
	c := b.reminder(b.Summary(p, job.CreatedAt), p, job)
	c.Footer = b.footer(p.ID, "")
	return c
}

// reminder turns a card's summary into a reminder of what one of its proposals needs.
func (b Builder) reminder(c Card, p store.Proposal, job store.Job) Card {
	id := c.id()
	c.Key = noticeKey(job)
	c.Status = "Still waiting"
	c.Tags = nil
	due := lifecycle.Panel(b.Policy, p, "").Due(p.Seated())
	c.add(Section{Rows: []Row{{Text: prose(
		plainf("It needs %s, and expires ", policy.DescribeSeats(due)), moment(p.ExpiresAt),
		plain(". Its card is above, or type "), literal(showLine(id)),
	)}}})
	return c
}

// causeNames name the causes of a review that are not a rule of the policy.
var causeNames = map[policy.Cause]string{
	policy.TierApplies:    "its tier",
	policy.Predecessor:    "its predecessor",
	policy.UnknownOutcome: "an earlier attempt",
	policy.IsUndo:         "the rule for undos",
	policy.InPlan:         "its plan",
	policy.MustBeSigned:   "its need for a passkey",
	policy.CoolingDown:    "an earlier rejection",
}

// Trace follows a proposal from the rule that asked for review to the platform's last answer about each card.
func (b Builder) Trace(p store.Proposal) []string {
	if p.Verdict.Outcome != policy.Review {
		return nil
	}
	var asked []string
	for _, reason := range p.Verdict.Reasons {
		switch {
		case reason.Cause == policy.OverLimit:
			asked = append(asked, fmt.Sprintf("the limit %q", reason.Rule))
		case reason.Rule != "":
			asked = append(asked, fmt.Sprintf("the %s %s", reason.Cause, reason.Rule))
		default:
			asked = append(asked, causeNames[reason.Cause])
		}
	}
	causes := strings.Join(asked, " and ")
	steps := []string{
		fmt.Sprintf("It needs review because of %s, and the owner of its resource is %s.", causes, p.Verdict.Owner),
	}
	for _, group := range lifecycle.Panel(b.Policy, p, "").Eligible(p.Verdict.Seats...) {
		steps = append(steps, b.deliveryStep(p, group))
		steps = append(steps, b.noticeSteps(p, group)...)
	}
	return steps
}

func (b Builder) deliveryStep(p store.Proposal, group policy.GroupName) string {
	switch channels := b.Policy.Channels(group); {
	case len(channels) == 0 && group.IsPersonal():
		return "The requester has no chat account, so their card is only in the console."
	case len(channels) == 0:
		return fmt.Sprintf("The group %s has no channel, so its card is only in the console.", group)
	case group.IsPersonal():
		return fmt.Sprintf("The requester's direct messages go to %s: %s.", channels[0], lastAnswer(p, channels[0]))
	default:
		return fmt.Sprintf("The channel of %s is %s: %s.", group, channels[0], lastAnswer(p, channels[0]))
	}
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
		return "the card is queued, and will be posted as soon as the platform allows"
	case c.MessageID == "":
		return "the proposal ended before its card could be posted"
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
	section := Section{
		Heading: "Where its card went",
		Folded:  prose(plain("To see it, type "), literal(showLine(p.ID))),
	}
	for _, step := range b.Trace(p) {
		section.Rows = append(section.Rows, Row{Text: prose(plain(sentence(step)))})
	}
	c.add(section)
	return c
}
