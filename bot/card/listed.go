package card

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Listed is a proposal, or a card that several share, as a list shows it.
type Listed struct {
	Summary  Card
	Deadline time.Time
	Agent    policy.AgentName
}

// Listed returns a proposal's entry in a list.
func (b Builder) Listed(p store.Proposal, now time.Time) Listed {
	return Listed{b.Summary(b.Redact(p).Outline(), now), lifecycle.Deadline(p), p.Agent}
}

// ListedShared returns a shared card's entry in a list.
func (b Builder) ListedShared(shared store.SharedCard, proposals []store.Proposal, now time.Time) Listed {
	soonest := slices.MinFunc(items(proposals).covered(), func(a, b store.Proposal) int {
		return lifecycle.Deadline(a).Compare(lifecycle.Deadline(b))
	})
	return Listed{b.SharedSummary(shared, proposals, now), lifecycle.Deadline(soonest), soonest.Agent}
}

func (l Listed) row() Row {
	return Row{Text: prose(
		reference(policy.ID(l.Summary.Key)), strong(" "+clip(l.Summary.Title, maxListedTitle)),
		plainf(" · %s, until ", l.Summary.Status), moment(l.Deadline),
	)}
}

// SharedPointer leads to a shared card from a list of whole cards, which it might otherwise fill.
func (b Builder) SharedPointer(shared store.SharedCard, proposals []store.Proposal, now time.Time) Card {
	c := b.SharedSummary(shared, proposals, now)
	c.add(paragraph(plain("To read and decide it, type "), literal(showLine(shared.ID))))
	return c
}

// ItemSummaries returns a summary of each proposal on a shared card, numbered as on that card.
func (b Builder) ItemSummaries(proposals []store.Proposal, now time.Time) []Card {
	summaries := make([]Card, len(proposals))
	for i, p := range proposals {
		summaries[i] = b.Summary(p, now)
		summaries[i].Title = fmt.Sprintf("%d. %s", i+1, summaries[i].Title)
	}
	return summaries
}

// SelectionTitle offers to decide alike proposals together.
func SelectionTitle(action policy.ActionName, count int) string {
	return fmt.Sprintf("%d alike calls of %s", count, Visible(string(action)))
}
