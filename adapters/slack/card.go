package slack

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/countersign-bot/countersign/bot/card"
)

// cardBlocks lays a card out: title, status, sections, buttons and small print.
func cardBlocks(c card.Card) []slack.Block {
	blocks := leadBlocks(c)
	for _, section := range c.Sections {
		blocks = append(blocks, sectionBlocks(section)...)
	}
	if len(c.Buttons) > 0 {
		blocks = append(blocks, buttonsBlock(c.Buttons))
	}
	if len(c.Footer) > 0 {
		blocks = append(blocks, footerBlock(c.Footer))
	}
	return blocks
}

// leadBlocks always ends in rich text, since Slack refuses an update that takes a message's rich text away.
func leadBlocks(c card.Card) []slack.Block {
	var blocks []slack.Block
	var lead richText
	switch {
	case card.Width(c.Title) > maxHeader:
		lead.write(c.Title, bold)
		lead.newLine()
	case c.Title != "":
		blocks = append(blocks, slack.NewHeaderBlock(plainText(c.Title)))
	}

	lead.write(c.Tone.Emoji()+" ", regular)
	lead.write(c.Status, bold)
	for _, tag := range c.Tags {
		lead.write("  ·  "+tag, bold)
	}
	if len(c.Mentions)+len(c.GroupMentions) > 0 {
		lead.newLine()
		lead.mention(c.Mentions, c.GroupMentions)
	}
	return append(blocks, lead.block())
}

func sectionBlocks(section card.Section) []slack.Block {
	text := richText{quoted: section.Unverified}
	if section.Unverified {
		text.write(section.Heading, italic)
	} else {
		text.write(section.Heading, bold)
	}
	for _, row := range section.Rows {
		writeRow(&text, row)
	}

	switch block := text.block(); {
	case len(block.Elements) == 0:
		return nil
	case section.Heading != "": // the rule tells a heading from a label
		return []slack.Block{slack.NewDividerBlock(), block}
	default:
		return []slack.Block{block}
	}
}

func writeRow(text *richText, row card.Row) {
	if row.Label != "" || len(row.Text) > 0 {
		text.newLine()
	}
	if row.Label != "" {
		text.write(row.Label+": ", bold)
	}
	text.writeSpans(row.Text)
	text.box(row.Block)
}

var buttonStyles = map[card.Emphasis]slack.Style{card.Primary: slack.StylePrimary, card.Danger: slack.StyleDanger}

func buttonsBlock(buttons []card.Button) slack.Block {
	elements := make([]slack.BlockElement, len(buttons))
	for i, button := range buttons {
		elements[i] = slack.NewButtonBlockElement(strconv.Itoa(i), string(button.Token), plainText(button.Label)).
			WithStyle(buttonStyles[button.Emphasis])
	}
	return slack.NewActionBlock("", elements...)
}

// footerBlock is a context block, which cannot hold rich text. A link or a moment therefore gets a mrkdwn
// element to itself, and all other text stays plain.
func footerBlock(footer card.Text) slack.Block {
	var elements []slack.MixedElement
	var run strings.Builder
	endRun := func() {
		if text := strings.TrimSpace(run.String()); text != "" {
			elements = append(elements, plainText(text))
		}
		run.Reset()
	}
	for _, span := range footer {
		switch span.Style {
		case card.Link:
			endRun()
			elements = append(elements, markup(strings.ReplaceAll(span.URL, "|", "%7C"), span.Text))
		case card.Moment:
			endRun()
			elements = append(elements, markup(fmt.Sprintf("!date^%d^%s", span.Time.Unix(), momentFormat), span.Text))
		default:
			run.WriteString(span.Text)
		}
	}
	endRun()
	return slack.NewContextBlock("", elements...)
}

// markup is a single <target|label> that neither part can break out of.
func markup(target, label string) *slack.TextBlockObject {
	text := "<" + slackutilsx.EscapeMessage(target) + "|" + slackutilsx.EscapeMessage(label) + ">"
	return &slack.TextBlockObject{Type: slack.MarkdownType, Text: text, Verbatim: true}
}

// A message's top-level text is what a notification shows, and all that a screen reader reads out.

// headline is the top-level text in one line. A title that is too long is left out, not cut short.
func headline(c card.Card) string {
	return cmp.Or(fallback(c.Headline()), fallback(card.Card{Tone: c.Tone, Status: c.Status}.Headline()))
}

// fullText is the top-level text with all that the card says.
func fullText(c card.Card) string {
	if text := c.PlainText(fitsFallback); text != "" {
		return slackutilsx.EscapeMessage(text)
	}
	return headline(c)
}

// fallback escapes a top-level text, which Slack reads as markup. It is empty if that is too long.
func fallback(text string) string {
	if !fitsFallback(text) {
		return ""
	}
	return slackutilsx.EscapeMessage(text)
}

func fitsFallback(text string) bool {
	return card.Width(slackutilsx.EscapeMessage(text)) <= maxFallback
}
