package card

import "slices"

// GroupsUnknown is what a viewer is told when a platform could not say which groups they are in.
const GroupsUnknown = "Countersign cannot tell which groups you are in just now, so some things may be missing. " +
	"Try again in a moment."

// Incomplete returns the card with a warning that it covers only those of the viewer's groups that are known.
func (c Card) Incomplete() Card {
	c.Tone, c.Status = Warning, "This may be incomplete"
	warning := paragraph(plain(GroupsUnknown))
	c.Sections = slices.Concat([]Section{warning}, c.Sections)
	return c
}
