package discord

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
)

// The markup that opens a line, and that surrounds a box.
const (
	heading    = "### "
	smallPrint = "-# "
	quoteBar   = "> "
	fence      = "```"
)

// layout pours lines and boxes into the description of an embed, and carries on in another when that is full.
type layout struct {
	embeds  []*discordgo.MessageEmbed
	margin  string // opens every line, those of a box too
	used    int    // units of the current description
	wantGap bool   // before the next piece
}

func newLayout(colour int) *layout {
	return &layout{embeds: []*discordgo.MessageEmbed{{Color: colour}}}
}

func (l *layout) current() *discordgo.MessageEmbed { return l.embeds[len(l.embeds)-1] }

func (l *layout) paragraph(margin string) { l.margin, l.wantGap = margin, true }

// line adds text after the markup that opens its line. Only a box can span embeds, so a line that is too
// long for one becomes a box.
func (l *layout) line(opening string, text card.Text) {
	switch markup := strings.TrimSpace(inline(text)); {
	case markup == "":
	case card.Width(l.margin+opening+markup) > maxDescription:
		l.box(text.String())
	default:
		l.add(opening + markup)
	}
}

// box adds text whole in a code block, or in several if no embed can hold it.
func (l *layout) box(text string) {
	frame := 2*len(fence+"\n") + 3*len(l.margin)
	room := maxDescription - frame - 2*card.Width(card.Spell('\n'))
	for rest := fenceRun.ReplaceAllStringFunc(text, spellBackticks.Replace); rest != ""; {
		var part string
		part, rest = l.cut(rest, room)
		l.add(fence + "\n" + spellEdges(part) + "\n" + fence)
	}
}

// cut divides text where it has filled the room, margins included.
func (l *layout) cut(text string, room int) (head, tail string) {
	for i, r := range text {
		if r == '\n' {
			room -= len(l.margin)
		}
		if room -= utf16.RuneLen(r); room < 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// spellEdges spells out the white space that a cut has left where Discord would trim it.
func spellEdges(text string) string {
	var out strings.Builder
	for i, r := range text {
		if unicode.IsSpace(r) && (i == 0 || i+1 == len(text)) {
			out.WriteString(card.Spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (l *layout) add(piece string) {
	piece = l.margin + strings.ReplaceAll(piece, "\n", "\n"+l.margin)
	separator := "\n"
	if l.wantGap {
		separator, l.wantGap = "\n\n", false
	}
	switch {
	case l.used == 0:
	case l.used+len(separator)+card.Width(piece) > maxDescription:
		l.embeds, l.used = append(l.embeds, &discordgo.MessageEmbed{Color: l.current().Color}), 0
	default:
		piece = separator + piece
	}
	l.current().Description += piece
	l.used += card.Width(piece)
}
