package card

import "strings"

// Headline says in one line what the card is about and where that stands.
func (c Card) Headline() string {
	status := strings.TrimSpace(c.Tone.Emoji() + " " + c.Status)
	if c.Title == "" {
		return status
	}
	return status + ": " + c.Title
}

// PlainText returns the card as text alone, for a screen reader. If that does not fit, long values are
// shortened as in an excerpt, and say so. It is empty if even the shortest does not fit.
func (c Card) PlainText(fits func(string) bool) string {
	if text := c.plainText(); fits(text) {
		return text
	}
	c = c.withoutHistory()
	for _, size := range excerptSizes {
		shortened, _ := c.shortened(size.characters, size.rows)
		if text := shortened.plainText(); fits(text) {
			return text
		}
	}
	return ""
}

func (c Card) plainText() string {
	const usualLength = 1024
	var out strings.Builder
	out.Grow(usualLength)
	out.WriteString(c.Headline())
	for _, tag := range c.Tags {
		out.WriteString(" · ")
		out.WriteString(tag)
	}
	out.WriteByte('\n')
	for _, section := range c.Sections {
		if section.Heading != "" {
			out.WriteString(section.Heading)
			out.WriteByte('\n')
		}
		for _, row := range section.Rows {
			row.writeTo(&out)
		}
	}
	out.WriteString(c.Footer.String())
	return strings.TrimSuffix(out.String(), "\n")
}

// writeTo writes the row as lines of text. Values are quoted or indented, so that none can pose as a label.
func (r Row) writeTo(out *strings.Builder) {
	if r.Label != "" {
		out.WriteString(r.Label)
		out.WriteString(": ")
	}
	for _, span := range r.Text {
		if span.Style != Literal {
			out.WriteString(span.Text)
			continue
		}
		out.WriteString("«")
		out.WriteString(strings.ReplaceAll(span.Text, "»", speltClosingQuote))
		out.WriteString("»")
	}
	out.WriteByte('\n')
	if r.Block != "" {
		out.WriteString("    " + strings.ReplaceAll(r.Block, "\n", "\n    ") + "\n")
	}
}

var speltClosingQuote = Spell('»')
