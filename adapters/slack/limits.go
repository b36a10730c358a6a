package slack

import (
	"encoding/json"
	"slices"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// Block Kit's limits. Lengths of text are in UTF-16 units, the strictest way in which Slack might count.
const (
	maxBlocks          = 50
	maxHeader          = 150
	maxText            = 3000
	maxContextElements = 10
	maxButtons         = 25
	maxButtonLabel     = 75
	maxButtonValue     = 2000
	maxFallback        = 4000
	// maxBlocksBytes is undocumented. Refusals have been reported from about 11,000 characters.
	maxBlocksBytes = 10_000

	maxViewBlocks = 100
	// maxViewBytes leaves room, of a view's 250 kB, for the ids that Slack adds.
	maxViewBytes = 240_000
)

// Fits reports whether Slack takes the card as one message.
func (*Adapter) Fits(c card.Card) bool { return blocksFit(cardBlocks(c)) }

func blocksFit(blocks []slack.Block) bool {
	if len(blocks) > maxBlocks || slices.ContainsFunc(blocks, breaksLimit) {
		return false
	}
	var encoded byteCount
	return compactEncoder(&encoded).Encode(blocks) == nil && encoded <= maxBlocksBytes
}

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// viewFits reports whether one view holds the blocks of cards that each fit a message.
func viewFits(blocks []slack.Block) bool {
	encoded, err := json.Marshal(blocks) // a view's blocks are always sent with <, > and & escaped
	return err == nil && len(blocks) <= maxViewBlocks && len(encoded) <= maxViewBytes
}

// breaksLimit checks the blocks that have limits of their own and that the layout cannot keep within them.
func breaksLimit(block slack.Block) bool {
	switch block := block.(type) {
	case *slack.ContextBlock:
		elements := block.ContextElements.Elements
		return len(elements) > maxContextElements || slices.ContainsFunc(elements, isOversizedText)
	case *slack.ActionBlock:
		elements := block.Elements.ElementSet
		return len(elements) > maxButtons || slices.ContainsFunc(elements, isOversizedButton)
	default:
		return false
	}
}

func isOversizedText(element slack.MixedElement) bool {
	text, ok := element.(*slack.TextBlockObject)
	return ok && card.Width(text.Text) > maxText
}

func isOversizedButton(element slack.BlockElement) bool {
	button, ok := element.(*slack.ButtonBlockElement)
	return ok && (card.Width(button.Text.Text) > maxButtonLabel || card.Width(button.Value) > maxButtonValue)
}
