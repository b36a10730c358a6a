package card

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// excerptSizes are tried in order: how many characters of each value, and how many rows of each section.
var excerptSizes = []struct{ characters, rows int }{{900, 60}, {300, 25}, {120, 12}, {60, 5}, {30, 2}, {0, 0}}

const maxNamedOmissions = 5

// Where says where a reader finds what a card cannot hold itself.
type Where string

// The places.
const (
	Attaching Where = "You can approve once the files are attached here."
	Attached  Where = "The files are attached to this message, or in its thread."
	InChannel Where = "Before you decide, read the files beside the card in the reviewers' channel."
	InConsole Where = "To read everything in the console, type /countersign console."
)

// NotAttached sends the reader to the console, because the platform refused the files for that reason.
func NotAttached(why string) Where {
	return Where("The files could not be attached here, so read and approve this in the console: " +
		"type /countersign console. The upload was refused: " + sentence(why))
}

// Fitted returns the first version of the card that fits in one message: the whole card, the card without its
// history, or an excerpt. An excerpt says what it leaves out, and has the full text as a file. While the reader
// cannot open the files, the card has no button that would let the action run.
func (c Card) Fitted(fits func(Card) bool, where Where) Card {
	unfolded := c
	c = c.folded()
	if whole := c.withFilesNote(where, nil); fits(whole) {
		return whole
	}
	c = c.withoutHistory()
	if shorter := c.withFilesNote(where, nil); fits(shorter) {
		return shorter
	}
	var excerpt Card
	c.Files = append([]File{unfolded.wholeFile()}, c.Files...)
	for _, size := range excerptSizes {
		shortened, omitted := c.shortened(size.characters, size.rows)
		excerpt = shortened.withFilesNote(where, omitted)
		if fits(excerpt) {
			break
		}
	}
	return excerpt
}

// FileBytes is the largest possible size of the card's files together.
func (c Card) FileBytes() int {
	total := len(c.wholeFile().Data)
	for _, file := range c.Files {
		total += len(file.Data)
	}
	return total
}

func (c Card) folded() Card {
	c.Sections = slices.Clone(c.Sections)
	for i, section := range c.Sections {
		if section.Folded != nil {
			c.Sections[i] = Section{Heading: section.Heading, Bulk: true, Rows: []Row{{Text: section.Folded}}}
		}
	}
	return c
}

// Unfolded returns the card with all its detail in sight, for someone who has asked for it.
func (c Card) Unfolded() Card {
	c.Sections = slices.Clone(c.Sections)
	for i := range c.Sections {
		c.Sections[i].Folded = nil
	}
	return c
}

func (c Card) withoutHistory() Card {
	before := len(c.Sections)
	c.Sections = slices.DeleteFunc(slices.Clone(c.Sections), func(s Section) bool {
		return s.Heading == decisionsHeading || s.Heading == callLogHeading
	})
	if len(c.Sections) < before {
		c.add(paragraph(muted("Its history does not fit here. The console has it.")))
	}
	return c
}

func (c Card) withFilesNote(where Where, omitted []string) Card {
	if len(c.Files) == 0 {
		return c
	}
	text := prose(strong("This proposal includes files, and your decision covers them. "), plain(string(where)))
	if omitted != nil {
		text = prose(
			strong("This card does not show all of "+someOf(omitted)+". "),
			plainf("The full text is in %s. %s", c.Files[0].Name, where),
		)
	}
	c.Sections = slices.Insert(slices.Clone(c.Sections), 0, Section{Rows: []Row{{Text: text}}})
	if where != Attached && where != InChannel {
		c.Buttons = slices.DeleteFunc(slices.Clone(c.Buttons), func(button Button) bool {
			request, _ := button.Token.Parse()
			return request.Verb.Approves() || request.Verb == Override
		})
	}
	return c
}

func someOf(names []string) string {
	list := clip(strings.Join(names[:min(len(names), maxNamedOmissions)], ", "), maxTitle)
	if more := len(names) - maxNamedOmissions; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}

// shortened returns the card cut to size, and the labels of the rows that were cut or dropped.
func (c Card) shortened(characters, rows int) (_ Card, omitted []string) {
	omit := func(row Row) {
		if row.Label == "" {
			row.Label = "the resource"
		}
		omitted = append(omitted, row.Label)
	}
	c.Sections = slices.Clone(c.Sections)
	for i, section := range c.Sections {
		if !section.Bulk {
			continue
		}
		kept := slices.Clone(section.Rows[:min(rows, len(section.Rows))])
		for j, row := range kept {
			shortened, cut := row.shortened(characters)
			kept[j] = shortened
			if cut {
				omit(row)
			}
		}
		dropped := section.Rows[len(kept):]
		for _, row := range dropped {
			omit(row)
		}
		if len(dropped) > 0 {
			kept = append(kept, Row{Text: prose(muted(fmt.Sprintf("⟦%d more not shown⟧", len(dropped))))})
		}
		c.Sections[i].Rows = kept
	}
	return c, append([]string{}, omitted...)
}

func (r Row) shortened(characters int) (_ Row, cut bool) {
	shorten := func(text, gap string) string {
		length := utf8.RuneCountInString(text)
		if length <= characters+maxName { // not worth the note
			return text
		}
		// The end of a statement matters as much as its start.
		runes := []rune(text)
		tailLength := characters / 3
		head, tail := runes[:characters-tailLength], runes[length-tailLength:]
		note := "⟦… " + humanize.Comma(int64(length-characters)) + " characters left out …⟧"
		cut = true
		return string(head) + gap + note + gap + string(tail)
	}
	r.Block = shorten(r.Block, "\n\n")
	r.Text = slices.Clone(r.Text)
	for i, span := range r.Text {
		r.Text[i].Text = shorten(span.Text, "")
	}
	return r, cut
}

// wholeFile writes out all that the agent sent.
func (c Card) wholeFile() File {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", c.Title, c.Footer)
	for _, section := range c.Sections {
		if !section.Bulk {
			continue
		}
		if section.Heading != "" {
			fmt.Fprintf(&out, "\n== %s ==\n", section.Heading)
		}
		for _, row := range section.Rows {
			out.WriteString("\n")
			row.writeTo(&out)
		}
	}
	return File{Name: "proposal-" + c.Key + ".txt", Data: []byte(out.String())}
}
