package slack

import (
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// momentFormat reads "today at 4:30 PM", in the reader's zone.
const momentFormat = "{date_short_pretty} at {time}"

// Styles are shared and compared by address.
var (
	regular *slack.RichTextSectionTextStyle
	bold    = &slack.RichTextSectionTextStyle{Bold: true}
	italic  = &slack.RichTextSectionTextStyle{Italic: true}
	fixed   = &slack.RichTextSectionTextStyle{Code: true}

	spanStyles = map[card.Style]*slack.RichTextSectionTextStyle{
		card.Strong:  bold,
		card.Muted:   italic,
		card.Literal: fixed,
	}
)

// plainText is shown as it is: not even :name: becomes an emoji.
func plainText(text string) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.PlainTextType, Text: text, Emoji: new(false)}
}

// paragraph is a block of literal text.
func paragraph(text string) slack.Block {
	var rich richText
	rich.write(text, regular)
	return rich.block()
}

// richText builds a rich-text block. Slack finds no markup in one, so nothing needs escaping.
type richText struct {
	quoted bool
	parts  []slack.RichTextElement
	prose  []slack.RichTextSectionElement // written since the last box
}

// write adds text. Neighbours of one style share an element, which saves bytes, unless they are exact values.
func (r *richText) write(text string, style *slack.RichTextSectionTextStyle) {
	if text == "" {
		return
	}
	if last := r.lastText(); last != nil && last.Style == style && style != fixed {
		last.Text += text
		return
	}
	r.prose = append(r.prose, slack.NewRichTextSectionTextElement(text, style))
}

func (r *richText) writeSpans(text card.Text) {
	for _, span := range text {
		switch span.Style {
		case card.Moment:
			date := slack.NewRichTextSectionDateElement(span.Time.Unix(), momentFormat, nil, &span.Text)
			r.prose = append(r.prose, date)
		case card.Link:
			r.prose = append(r.prose, slack.NewRichTextSectionLinkElement(span.URL, span.Text, regular))
		default:
			r.write(span.Text, spanStyles[span.Style])
		}
	}
}

// mention notifies the users and user groups. No text can, since a mention is an element of its own.
func (r *richText) mention(userIDs, groupIDs []string) {
	var mentions []slack.RichTextSectionElement
	for _, id := range groupIDs {
		mentions = append(mentions, slack.NewRichTextSectionUserGroupElement(id))
	}
	for _, id := range userIDs {
		mentions = append(mentions, slack.NewRichTextSectionUserElement(id, regular))
	}
	for i, mention := range mentions {
		if i > 0 {
			r.write(" ", regular)
		}
		r.prose = append(r.prose, mention)
	}
}

// newLine ends the line, if one has been started.
func (r *richText) newLine() {
	if len(r.prose) > 0 {
		r.write("\n", regular)
	}
}

// box adds a value in a frame of its own.
func (r *richText) box(value string) {
	if value == "" {
		return
	}
	r.endProse()
	box := &slack.RichTextPreformatted{
		Type:     slack.RTEPreformatted,
		Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(value, regular)},
	}
	if r.quoted {
		box.Border = 1 // the quote's bar runs on beside it
	}
	r.parts = append(r.parts, box)
}

func (r *richText) block() *slack.RichTextBlock {
	r.endProse()
	return slack.NewRichTextBlock("", r.parts...)
}

func (r *richText) endProse() {
	switch {
	case len(r.prose) == 0:
	case r.quoted:
		r.parts = append(r.parts, &slack.RichTextQuote{Type: slack.RTEQuote, Elements: r.prose})
	default:
		r.parts = append(r.parts, slack.NewRichTextSection(r.prose...))
	}
	r.prose = nil
}

func (r *richText) lastText() *slack.RichTextSectionTextElement {
	if len(r.prose) == 0 {
		return nil
	}
	last, _ := r.prose[len(r.prose)-1].(*slack.RichTextSectionTextElement)
	return last
}
