package card

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/countersign-bot/countersign/store"
)

// Listing is a summary that also says when the proposal came, from whom, and what it was about.
func (b Builder) Listing(p store.Proposal, now time.Time) Card {
	c := b.Summary(p, now)
	c.Footer = prose(
		moment(p.CreatedAt), plain(" · "),
		literal(p.ID), plain(" · "),
		literal(p.Agent), plain(" · "),
		literal(clip(string(p.Action), maxListedTitle)),
	)
	if p.Resource != "" {
		c.Footer = append(c.Footer, plain(" on "), literal(clip(p.Resource, maxListedTitle)))
	}
	if p.Erased() {
		c.Tags = append(c.Tags, "content erased")
	}
	return c
}

// SearchCaveat says how far back a search got, if it stopped short.
func SearchCaveat(found store.Found) Text {
	if found.StoppedAt.IsZero() {
		return nil
	}
	return prose(
		plainf("Only part of the history was searched: %s proposals, back to ", humanize.Comma(store.SearchReach)),
		moment(found.StoppedAt),
		plain(". Go on to older ones, or choose a period."),
	)
}
