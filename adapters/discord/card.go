package discord

import (
	"slices"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
)

var toneColours = map[card.Tone]int{
	card.Waiting: 0xF0B232,
	card.Running: 0x5865F2,
	card.Success: 0x23A55A,
	card.Failure: 0xDA373C,
	card.Warning: 0xF57C00,
	card.Neutral: 0x80848E,
}

// cardEmbeds lays a card out: title, status, sections and small print. There is always at least one embed.
func cardEmbeds(c card.Card) []*discordgo.MessageEmbed {
	l := newLayout(toneColours[c.Tone])
	if title := inline(card.Text{{Style: card.Plain, Text: c.Title}}); card.Width(title) <= maxTitle {
		l.current().Title = title
	} else {
		l.line("", card.Text{{Style: card.Strong, Text: c.Title}})
	}
	l.line("", statusLine(c))
	for _, section := range c.Sections {
		writeSection(l, section)
	}
	l.paragraph("")
	l.line(smallPrint, c.Footer)
	return l.embeds
}

func statusLine(c card.Card) card.Text {
	line := card.Text{{Style: card.Plain, Text: c.Tone.Emoji() + " "}, {Style: card.Strong, Text: c.Status}}
	for _, tag := range c.Tags {
		line = append(line, card.Span{Style: card.Plain, Text: " · " + tag})
	}
	return line
}

func writeSection(l *layout, section card.Section) {
	switch {
	case section.Unverified:
		l.paragraph(quoteBar)
		l.line("", card.Text{{Style: card.Muted, Text: section.Heading}})
	case section.Heading == "":
		l.paragraph("")
	default:
		l.margin = "" // a heading brings its own space
		l.line(heading, card.Text{{Style: card.Plain, Text: section.Heading}})
	}
	for _, row := range section.Rows {
		line := row.Text
		if row.Label != "" {
			line = append(card.Text{{Style: card.Strong, Text: row.Label + ": "}}, line...)
		}
		l.line("", line)
		l.box(row.Block)
	}
}

var buttonStyles = map[card.Emphasis]discordgo.ButtonStyle{
	card.Primary:   discordgo.SuccessButton,
	card.Danger:    discordgo.DangerButton,
	card.Secondary: discordgo.SecondaryButton,
}

// buttonRows is never nil, since only an empty list takes a message's buttons away.
func buttonRows(buttons []card.Button) []discordgo.MessageComponent {
	rows := []discordgo.MessageComponent{}
	for group := range slices.Chunk(buttons, maxRowButtons) {
		var row discordgo.ActionsRow
		for _, b := range group {
			button := discordgo.Button{Label: b.Label, Style: buttonStyles[b.Emphasis], CustomID: string(b.Token)}
			row.Components = append(row.Components, button)
		}
		rows = append(rows, row)
	}
	return rows
}
