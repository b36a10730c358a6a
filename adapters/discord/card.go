package discord

import (
	"slices"
	"strings"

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

// noColour leaves an embed's bar in the grey of the reader's theme.
const noColour = 0

// cardEmbeds lays a card out: title, status, sections and small print. An unverified section gets an embed
// to itself, without the card's colour. There is always at least one embed.
func cardEmbeds(c card.Card) []*discordgo.MessageEmbed {
	colour := toneColours[c.Tone]
	var l layout
	l.begin(colour)
	if title := inline(card.Text{{Style: card.Plain, Text: c.Title}}); units(title) <= maxTitle {
		l.current().Title = title
	} else {
		l.line("", card.Text{{Style: card.Strong, Text: c.Title}})
	}
	l.line("", statusLine(c))

	apart := false
	for _, section := range c.Sections {
		switch {
		case section.Unverified:
			l.begin(noColour)
		case apart:
			l.begin(colour)
		}
		apart = section.Unverified
		writeSection(&l, section)
	}
	if apart && len(c.Footer) > 0 {
		l.begin(colour)
	}
	l.gap()
	l.line("-# ", c.Footer)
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
	case section.Heading == "":
		l.gap()
	case section.Unverified:
		l.line("", card.Text{{Style: card.Muted, Text: section.Heading}})
	default:
		l.line("### ", card.Text{{Style: card.Plain, Text: section.Heading}})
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
			row.Components = append(row.Components, discordgo.Button{Label: b.Label, Style: buttonStyles[b.Emphasis], CustomID: string(b.Token)})
		}
		rows = append(rows, row)
	}
	return rows
}

// layout pours lines and boxes into the descriptions of embeds, and carries on in another when one is full.
type layout struct {
	embeds  []*discordgo.MessageEmbed
	used    int  // units of the current description
	wantGap bool // before the next piece
}

func (l *layout) current() *discordgo.MessageEmbed { return l.embeds[len(l.embeds)-1] }

func (l *layout) begin(colour int) {
	l.embeds, l.used = append(l.embeds, &discordgo.MessageEmbed{Color: colour}), 0
}

func (l *layout) gap() { l.wantGap = true }

// line adds text after the markup that opens its line. Only a box can span embeds, so a line that is too
// long for one becomes a box.
func (l *layout) line(opening string, text card.Text) {
	switch markup := strings.TrimSpace(inline(text)); {
	case markup == "":
	case units(opening+markup) > maxDescription:
		l.box(text.String())
	default:
		l.add(opening + markup)
	}
}

func (l *layout) box(text string) {
	for _, piece := range boxes(text, maxDescription) {
		l.add(piece)
	}
}

func (l *layout) add(piece string) {
	separator := "\n"
	if l.wantGap {
		separator, l.wantGap = "\n\n", false
	}
	if l.used+len(separator)+units(piece) > maxDescription && l.used > 0 {
		l.begin(l.current().Color)
	}
	if l.used > 0 {
		piece = separator + piece
	}
	l.current().Description += piece
	l.used += units(piece)
}
