package card

import (
	"fmt"
	"slices"
	"time"
)

// prose joins spans into a line, leaving out the empty ones.
func prose(spans ...Span) Text {
	return slices.DeleteFunc(spans, func(span Span) bool { return span.Text == "" })
}

// paragraph is a section of one line, with no heading or label.
func paragraph(spans ...Span) Section { return Section{Rows: []Row{{Text: prose(spans...)}}} }

func plain(text string) Span { return Span{Style: Plain, Text: text} }

func plainf(format string, args ...any) Span { return plain(fmt.Sprintf(format, args...)) }

func strong(text string) Span { return Span{Style: Strong, Text: text} }

func muted(text string) Span { return Span{Style: Muted, Text: text} }

func literal[S ~string](value S) Span { return Span{Style: Literal, Text: Visible(string(value))} }

func moment(t time.Time) Span { return Span{Style: Moment, Text: Timestamp(t), Time: t} }

// Timestamp writes a time for where the reader's zone is not known.
func Timestamp(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04 UTC") }

// sentence makes text from outside fit for a line of prose.
func sentence(text string) string { return clip(Visible(text), maxSentence) }

const maxSentence = 600
