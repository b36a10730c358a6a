package card

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Overridable lists what a commander could override, and what to type next.
func (b Builder) Overridable(proposals []store.Proposal, now time.Time) Card {
	c := Card{Title: "What you could override", Tone: Neutral, Status: "Nothing in your scope is waiting"}
	if len(proposals) == 0 {
		c.add(paragraph(plain("An override applies to one waiting proposal. " +
			"Have the agent propose the action, and then type this again.")))
		return c
	}
	c.Tone, c.Status = Waiting, "The newest first"
	c.add(Section{Rows: listed(proposals, MaxListed, func(p store.Proposal) Row { return b.Listed(p, now).row() })})

	usage := command.Line(command.Override, string(proposals[0].ID), "INCIDENT", "CODE")
	next := []Row{
		{Label: "Type", Text: prose(literal(usage))},
		{Label: "CODE", Text: prose(plain(sentence(b.Policy.Reasons.Override.String())))},
	}
	if pattern := b.Policy.Overrides.Incident; pattern != "" {
		incident := prose(plain("a reference that matches "), literal(clip(pattern, maxListedTitle)))
		next = slices.Insert(next, 1, Row{Label: "INCIDENT", Text: incident})
	}
	c.add(Section{Heading: "Next", Rows: next})
	return c
}

// OverrideOffer shows a commander the frozen action and what overriding it means. Its button confirms the
// override that is about to be added to those prepared.
func (b Builder) OverrideOffer(p store.Proposal, prepared store.PreparedOverride, now time.Time) Card {
	c := b.Proposal(p, now)
	c.Tone, c.Status = Warning, "Not overridden yet: read it, then press the button"
	incident := prose(literal(prepared.Decision.Incident), plain(" "+Visible(prepared.Decision.Reason.Label)))
	reviewers := b.Policy.Overrides.ReviewedBy
	afterwards := plainf("its owners and %s are told at once, and someone else reviews it", reviewers)
	c.Sections = slices.Insert(c.Sections, 0, Section{Rows: []Row{
		{Label: "Incident", Text: incident},
		{Label: "You bypass", Text: prose(plain(policy.DescribeSeats(lifecycle.OpenSeats(p))))},
		{Label: "Afterwards", Text: prose(afterwards)},
		{Label: "Confirm by", Text: prose(moment(prepared.ExpiresAt))},
	}})

	label := "Override: " + p.Wording.Button
	if consequence, found := strings.CutPrefix(p.Wording.Button, "Approve"); found {
		label = "Override" + consequence
	}
	request := Request{Verb: Override, Proposal: p.ID, Digest: p.Digest, Which: len(p.Prepared) + 1}
	c.Buttons = []Button{{clip(Visible(label), MaxButtonLabel), Danger, request.Token()}}
	return c
}

// OverrideAlert tells the owners and the reviewers of an override that has just been given.
func (b Builder) OverrideAlert(p store.Proposal) string {
	override := p.Approvals()[0]
	what := fmt.Sprintf("%s let “%s” run for %s (%s) without approval from %s.",
		Brief(override.Reviewer.Name), clip(b.Headline(p), maxListedTitle),
		override.Incident, override.Reason.Label, policy.DescribeSeats(p.Override.Bypassed))
	return fmt.Sprintf("%s Someone else from %s must review it by %s, and then type: %s",
		what, p.Override.ReviewedBy, Timestamp(p.Override.ReviewDue), closeLine(p.ID))
}

// ReviewNotice stands above a queue while an override's review, or a second look, is open.
func (b Builder) ReviewNotice(p store.Proposal, now time.Time) Card {
	c := b.Summary(p, now)
	c.Tone, c.Status = Warning, "Override to review"
	c.Tags = nil
	if p.Drawn() {
		c.Tone, c.Status = Waiting, "Drawn for a second look"
	}
	c.add(Section{Rows: []Row{
		{Text: reviewText(p, now)},
		{Label: "To close it", Text: prose(literal(closeLine(p.ID)))},
	}})
	return c
}

func reviewText(p store.Proposal, now time.Time) Text {
	if p.Drawn() {
		return prose(plain(sentence(approvers(p)+", and drawn for a second look")+" "), moment(p.SecondLook.DrawnAt))
	}
	override := p.Approvals()[0]
	due := plain("; the review is due ")
	if !now.Before(p.Override.ReviewDue) {
		due = strong("; the review is overdue since ")
	}
	who := plainf("%s overrode it for ", Brief(override.Reviewer.Name))
	return prose(who, literal(override.Incident), due, moment(p.Override.ReviewDue))
}

// overrideRows put on the card what an override bypassed, and where its review stands.
func overrideRows(p store.Proposal) []Row {
	if !p.Overridden() {
		return nil
	}
	rows := []Row{{Label: "Bypassed", Text: prose(plain(policy.DescribeSeats(p.Override.Bypassed)))}}
	if p.UnderReview() {
		open := prose(plainf("open, for %s, due ", p.Override.ReviewedBy), moment(p.Override.ReviewDue))
		return append(rows, Row{Label: "After-action review", Text: open})
	}
	return append(rows, decisionRow(*p.Override.Closure))
}
