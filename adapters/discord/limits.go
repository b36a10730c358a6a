package discord

import (
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
)

// Discord's limits. Lengths of text are in UTF-16 units, the strictest way in which Discord might count.
const (
	maxContent     = 2000
	maxTitle       = 256
	maxDescription = 4096
	maxFooter      = 2048
	maxEmbedText   = 6000 // over all of a message's embeds
	maxRows        = 5
	maxRowButtons  = 5
	maxButtonLabel = 80
	maxCustomID    = 100
	maxChoices     = 25
	maxChoiceText  = 100
	maxModalParts  = 5
	maxNonce       = 25
)

// Fits reports whether Discord takes the card as one message. No value is split across embeds, so each must
// fit in one. The layout cannot need too many of them for the text that is allowed.
func (*Adapter) Fits(c card.Card) bool {
	total := card.Width(c.Key)
	for _, embed := range cardEmbeds(c) {
		if card.Width(embed.Description) > maxDescription {
			return false
		}
		total += card.Width(embed.Title) + card.Width(embed.Description)
	}
	return total <= maxEmbedText && card.Width(c.Key) <= maxFooter &&
		len(c.Buttons) <= maxRows*maxRowButtons && !slices.ContainsFunc(c.Buttons, oversized)
}

func oversized(button card.Button) bool {
	return card.Width(button.Label) > maxButtonLabel || len(button.Token) > maxCustomID
}
