package doctor

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// Report holds every finding, in an order that depends only on the files. Its text is safe for a terminal.
type Report []bot.Finding

func newReport(findings []bot.Finding) Report {
	report := make(Report, len(findings))
	for i, f := range findings {
		report[i] = bot.Finding{Subject: oneLine(f.Subject), Seen: oneLine(f.Seen), Fix: oneLine(f.Fix)}
	}
	return report
}

// oneLine makes text safe for a terminal, and joins its lines: a database driver's errors can have several.
func oneLine(text string) string { return card.Visible(strings.Join(strings.Fields(text), " ")) }

// Faults counts the findings that need a fix.
func (r Report) Faults() (n int) {
	for _, finding := range r {
		if finding.Fix != "" {
			n++
		}
	}
	return n
}

// WriteText writes a line for each finding, and under each fault its fix.
func (r Report) WriteText(out io.Writer) error {
	width := 0
	for _, finding := range r {
		width = max(width, utf8.RuneCountInString(finding.Subject))
	}
	var text strings.Builder
	for _, finding := range r {
		if finding.Fix == "" {
			fmt.Fprintf(&text, "ok     %-*s  %s\n", width, finding.Subject, finding.Seen)
		} else {
			fmt.Fprintf(&text, "FAULT  %-*s  %s\n       Fix: %s\n", width, finding.Subject, finding.Seen, finding.Fix)
		}
	}
	if r.Faults() == 0 {
		text.WriteString("\nAll is well.\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// WriteJSON writes the report as one object.
func (r Report) WriteJSON(out io.Writer) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.Multiline(true)), struct {
		OK       bool   `json:"ok"`
		Findings Report `json:"findings"`
	}{r.Faults() == 0, r})
}
