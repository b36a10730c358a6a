package discord

import (
	"strings"
	"unicode"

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

// layout writes lines and boxes into the description of an embed, and starts another embed when that is full.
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

// line adds text after the markup that opens its line. A line that its escapes make too long for an
// embed becomes a box, which needs none.
func (l *layout) line(opening string, text card.Text) {
	switch markup := strings.TrimSpace(inline(text)); {
	case markup == "":
	case card.Width(l.margin+opening+markup) > maxDescription:
		l.box(text.String())
	default:
		l.add(opening + markup)
	}
}

// box adds text whole in one code block, even if no embed can hold that: [Adapter.Fits] then says so.
func (l *layout) box(text string) {
	if text != "" {
		l.add(fence + "\n" + spellEdges(fenceRun.ReplaceAllStringFunc(text, spellBackticks.Replace)) + "\n" + fence)
	}
}

// spellEdges spells out the white space that Discord would trim from a box.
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
		separator = "\n\n"
		l.wantGap = false
	}
	switch {
	case l.used == 0:
	case l.used+len(separator)+card.Width(piece) > maxDescription:
		l.embeds = append(l.embeds, &discordgo.MessageEmbed{Color: l.current().Color})
		l.used = 0
	default:
		piece = separator + piece
	}
	l.current().Description += piece
	l.used += card.Width(piece)
}
