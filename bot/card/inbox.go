package card

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// urgentWithin is how near a deadline must be to stand out.
const urgentWithin = 15 * time.Minute

// InboxEntry is a proposal, or a card that several share, in a person's inbox.
type InboxEntry struct {
	Card
	// Due says how long is left, and until when. Urgent is set if that is little or nothing.
	Due    Text
	Urgent bool
	// Note says what is asked of the reader, or why they cannot act.
	Note Text
	// Task is empty if the entry's own page has all that the reader can do.
	Task Task
}

// Task is something that a person does by a command.
type Task string

// The tasks.
const (
	MarkOutcome Task = "mark"
	CloseReview Task = "close"
)

// OpenEntry lists something that has yet to end. The refusal, unless nil, is why the reader cannot approve it.
func OpenEntry(listed Listed, refusal *policy.Refusal, now time.Time) InboxEntry {
	entry := InboxEntry{Card: listed.Summary, Note: refusalText(refusal)}
	entry.Footer = prose(literal(entry.Key), plain(" · "), literal(listed.Agent))
	if entry.Tone == Waiting {
		entry.Due = prose(strong(timeLeft(listed.Deadline, now)), plain(" · expires "), moment(listed.Deadline))
		entry.Urgent = listed.Deadline.Sub(now) <= urgentWithin
	}
	return entry
}

func timeLeft(deadline, now time.Time) string {
	if deadline.Sub(now) < time.Minute {
		return "Under a minute left"
	}
	return humanize.RelTime(now, deadline, "left", "")
}

// UnsettledEntry lists an outcome that needs settling. The refusal, unless nil, is why the reader cannot do that.
func (b Builder) UnsettledEntry(p store.Proposal, refusal *policy.Refusal, now time.Time) InboxEntry {
	entry := InboxEntry{Card: b.Listing(p, now)}
	entry.Tags = nil
	switch {
	case refusal != nil:
		entry.Note = refusalText(refusal)
	case p.State == store.Contradictory:
		entry.Note = prose(plain("Check the target, and put it right. Then say what it was."))
		entry.Task = MarkOutcome
	default:
		entry.Note = prose(plain("Check the target. Then open this, and say whether it happened."))
	}
	return entry
}

// ReviewEntry lists an open override or second look. The refusal, unless nil, is why the reader cannot close it.
func (b Builder) ReviewEntry(p store.Proposal, refusal *policy.Refusal, now time.Time) InboxEntry {
	entry := InboxEntry{Card: b.ReviewNotice(p, now), Due: reviewText(p, now), Note: refusalText(refusal)}
	entry.Footer = prose(literal(p.ID), plain(" · "), literal(p.Agent))
	entry.Urgent = p.UnderReview() && !now.Before(p.Override.ReviewDue)
	if refusal == nil {
		entry.Task = CloseReview
	}
	return entry
}

func refusalText(refusal *policy.Refusal) Text {
	if refusal == nil {
		return nil
	}
	return prose(plain(sentence(refusal.Text)))
}

// Offering returns the card with only the buttons that check does not refuse. The reasons for the others come first.
func (c Card) Offering(check func(Verb) *policy.Refusal) Card {
	var offered []Button
	var reasons []Row
	var given []policy.Ground
	for _, button := range c.Buttons {
		request, _ := button.Token.Parse() // a card's own tokens are well formed
		refusal := check(request.Verb)
		switch {
		case refusal == nil:
			offered = append(offered, button)
		case !slices.Contains(given, refusal.Ground):
			given = append(given, refusal.Ground)
			reasons = append(reasons, Row{Text: prose(strong(sentence(refusal.Text)))})
		}
	}
	c.Buttons = offered
	if len(reasons) > 0 {
		c.Sections = slices.Concat([]Section{{Rows: reasons}}, c.Sections)
	}
	return c
}
