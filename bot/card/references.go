package card

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// reference is an id that a page links to.
func reference(id policy.ID) Span {
	span := literal(id)
	span.Proposal = id
	return span
}

// relatives lists the other proposals, and the shared card, that a proposal's card may name.
func relatives(p store.Proposal) []policy.ID {
	ids := []policy.ID{
		p.Supersedes, p.SupersededBy, p.Undoes, p.UndoneBy, p.Precedent.ID, p.Twin, p.OvertakenBy,
		p.EarlierRejection, p.SharedCard,
	}
	for _, source := range p.Verdict.Marks {
		ids = append(ids, source.Proposal)
	}
	return slices.DeleteFunc(ids, func(id policy.ID) bool { return id == "" })
}

// linkTo marks each mention of the ids, except in what an agent sent.
func (c *Card) linkTo(ids []policy.ID) {
	for _, section := range c.Sections {
		if section.Bulk {
			continue
		}
		for i := range section.Rows {
			for _, id := range ids {
				section.Rows[i].Text = section.Rows[i].Text.linkedTo(id)
			}
		}
	}
}

func (t Text) linkedTo(id policy.ID) Text {
	var linked Text
	for _, span := range t {
		before, after, found := strings.Cut(span.Text, string(id))
		switch {
		case found && span.Style == Plain:
			linked = append(linked, plain(before), reference(id), plain(after))
			continue
		case found && span.Style == Literal:
			span.Proposal = id
		}
		linked = append(linked, span)
	}
	return prose(linked...)
}
