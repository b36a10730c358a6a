package card

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

const (
	// maxInline is the longest value, in bytes, that shares a line with its name.
	maxInline = 100
	maxJoined = 8
	// Past these, rows no longer help a reader, and repeating each path would make a small request a huge card.
	maxRows  = 500
	maxLabel = 200
)

// argumentRows gives each value in the arguments a row of its own, named by its path, so that no value
// can pose as another argument.
func argumentRows(intent policy.Intent, wording policy.Wording) ([]Row, []File) {
	w := argumentWalk{wording: wording, id: intent.ID}
	rows := w.walk(wording.Secrets.Mask(intent.Args))
	return rows, w.files
}

func (w *argumentWalk) walk(args jsontext.Value) []Row {
	w.decoder = jsontext.NewDecoder(bytes.NewBuffer(args))
	w.value("", nil)
	if w.gaveUp {
		w.files = nil
		return []Row{{Label: "All arguments, as JSON", Block: visibleBlock(string(args))}}
	}
	rank := func(row argumentRow) int { // names that the schema does not list go last
		return cmp.Or(slices.Index(w.wording.Order, row.top())+1, len(w.wording.Order)+1)
	}
	slices.SortStableFunc(w.rows, func(a, b argumentRow) int { return rank(a) - rank(b) })

	rows := make([]Row, len(w.rows))
	for i, row := range w.rows {
		rows[i] = row.Row
	}
	return rows
}

type argumentRow struct {
	Row
	path policy.Path
}

// top returns the name of the top-level argument.
func (r argumentRow) top() string {
	if len(r.path) == 0 {
		return ""
	}
	return r.path[0]
}

type argumentWalk struct {
	decoder *jsontext.Decoder
	wording policy.Wording
	id      policy.ID
	facts   bool              // it walks the facts, which are shown as arguments are
	format  policy.FactFormat // of a fact that is kept whole
	files   []File
	rows    []argumentRow
	gaveUp  bool
}

func (w *argumentWalk) value(label string, path []string) {
	token, err := w.decoder.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || len(w.rows) == maxRows || len(label) > maxLabel:
		w.gaveUp = true
	case w.wording.Secrets.Covers(path):
		w.add(path, Row{Label: label, Text: prose(muted("secret, masked here"))})
	case kind == '{' || kind == '[':
		w.children(label, path, kind)
	case kind == '"' && w.isBinary(path):
		w.add(path, w.attach(label, token.String()))
	case kind == 'n' && w.facts && len(path) == 1:
		w.add(path, Row{Label: label, Text: prose(strong("does not exist"))})
	case kind == '"' && w.format == policy.DiffFact:
		w.add(path, diffRow(label, token.String()))
	case kind == '"' && w.format == policy.TextFact: // a file's last line break is no part of what it says
		w.add(path, textRow(label, strings.TrimSuffix(token.String(), "\n")))
	case kind == '"':
		w.add(path, textRow(label, token.String()))
	case w.reading(path).Format(token.String()) != "":
		w.add(path, readingRow(label, w.reading(path), token.String()))
	default:
		w.add(path, Row{Label: label, Text: prose(literal(token.String()))})
	}
}

func (w *argumentWalk) isBinary(path policy.Path) bool {
	return slices.ContainsFunc(w.wording.Binary, func(binary policy.Path) bool { return slices.Equal(binary, path) })
}

func (w *argumentWalk) children(label string, path []string, kind jsontext.Kind) {
	count := 0
	first := len(w.rows)
	for ; !w.gaveUp && !slices.Contains([]jsontext.Kind{'}', ']', 0}, w.decoder.PeekKind()); count++ {
		if kind == '[' {
			w.value(label+"["+strconv.Itoa(count)+"]", path)
			continue
		}
		token, _ := w.decoder.ReadToken()
		name := token.String()
		w.value(fieldLabel(label, name), append(slices.Clip(path), name))
	}
	_, _ = w.decoder.ReadToken()

	switch {
	case count == 0 && label == "":
		w.add(path, Row{Text: prose(muted("No arguments."))})
	case count == 0 && kind == '{':
		w.add(path, Row{Label: label, Text: prose(literal("{}"))})
	case count == 0:
		w.add(path, Row{Label: label, Text: prose(literal("[]"))})
	case kind == '[' && len(w.rows) == first+1 && w.rows[first].Label == label+"[0]":
		w.rows[first].Label = label // a list of one reads as its item
	case kind == '[' && len(w.rows) == first+count && count <= maxJoined:
		w.join(label, first)
	}
}

// join puts a short list of plain values on one line.
func (w *argumentWalk) join(label string, first int) {
	joined := prose(muted(strconv.Itoa(len(w.rows)-first) + " items: "))
	for i, row := range w.rows[first:] {
		isItem := row.Label == label+"["+strconv.Itoa(i)+"]"
		isBareValue := row.Block == "" && len(row.Text) == 1 && row.Text[0].Style == Literal
		if !isItem || !isBareValue {
			return
		}
		joined = append(joined, row.Text[0], plain(", "))
	}
	w.rows = w.rows[:first+1]
	w.rows[first].Row = Row{Label: label, Text: joined[:len(joined)-1]}
}

func (w *argumentWalk) reading(path policy.Path) policy.Reading {
	return readingOf(path, w.facts, w.wording)
}

func readingOf(path policy.Path, ofFact bool, wording policy.Wording) policy.Reading {
	return wording.Readings.At(path, ofFact)
}

// These lead from an amount of money to its exact value.
const (
	sentAs   = ", sent as "
	storedAs = ", stored as "
)

// readingRow shows a value as people say it, such as $12.50, and then the exact value.
func readingRow(label string, reading policy.Reading, exact string) Row {
	link := sentAs
	if reading.OfFact {
		link = storedAs
	}
	return Row{Label: label, Text: prose(strong(Visible(reading.Format(exact))), plain(link), literal(exact))}
}

func (w *argumentWalk) add(path []string, row Row) { w.rows = append(w.rows, argumentRow{row, path}) }

var simpleName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

func fieldLabel(parent, name string) string {
	if !simpleName.MatchString(name) {
		return parent + "[" + Visible(strconv.Quote(name)) + "]"
	}
	return strings.TrimPrefix(parent+"."+name, ".")
}

// textRow shows a whole string, with a note if its appearance could mislead.
func textRow(label, value string) Row {
	row := Row{Label: label}
	value, hadCRLF := withoutCRLF(value)
	var note string
	switch {
	case value == "":
		note = "empty text"
	case mixesAlphabets(value):
		note = "⚠ mixes alphabets that look alike"
	case len(value) <= maxInline && jsontext.Value(value).Kind() != '"' && jsontext.Value(value).IsValid():
		note = "text"
	}
	if hadCRLF {
		note = strings.TrimPrefix(note+"; "+crlfNote, "; ")
	}
	if len(value) > maxInline || strings.Contains(value, "\n") {
		row.Block = visibleBlock(value)
	} else {
		row.Text = prose(literal(value))
	}
	if note != "" && len(row.Text) > 0 {
		row.Text = append(row.Text, muted(" ("+note+")"))
	} else if note != "" {
		row.Text = prose(muted(note))
	}
	return row
}
