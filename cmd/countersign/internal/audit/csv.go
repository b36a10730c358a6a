package audit

import (
	"cmp"
	"encoding/csv"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var (
	entryColumns = []string{
		"seq", "at", "event", "proposal", "agent", "action",
		"state", "by", "account", "groups", "codes", "incident",
		"bypassed", "digest", "revision", "hash", "policy",
	}
	recordColumns = []string{
		"summary", "latest_state", "unverifiable", "intent", "claims",
		"verdict", "amendments", "decisions", "override", "attempts",
		"result", "observations", "note", "supersedes", "superseded_by",
	}
)

const formulaSigns = "-=+@－＝＋＠"

// formulaStart is where a spreadsheet may begin a formula: at the start of a cell, or after a semicolon,
// at which many locales split cells.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[` + formulaSigns + `])`)

// csvEncoder writes a row for each entry.
type csvEncoder struct{ rows *csv.Writer }

func newCSVEncoder(out io.Writer) csvEncoder { return csvEncoder{csv.NewWriter(out)} }

func (c csvEncoder) begin(header) error { return c.row(slices.Concat(entryColumns, recordColumns)) }

func (c csvEncoder) write(next step) error {
	e := next.entry
	var account, revision, file string
	if e.Account != (policy.Account{}) {
		account = e.Account.String()
	}
	if next.Policy != nil {
		revision = strconv.FormatInt(int64(e.Revision), 10)
		file = cmp.Or(next.Policy.Text, asJSON(next.Policy.Base64))
	}
	seq := strconv.FormatInt(next.Seq, 10)
	at := e.At.UTC().Format(time.RFC3339Nano)
	cells := []string{
		seq, at, string(e.Event), string(e.Proposal), string(e.Agent), string(e.Action),
		string(e.State), string(e.By), account, list(e.Groups), list(e.Codes), e.Incident,
		list(e.Bypassed), string(e.Digest), revision, next.Hash, file,
	}
	if r := next.Proposal; r != nil {
		cells = append(cells,
			r.Wording.Summary, string(r.State), string(r.Unverifiable), string(r.Intent), asJSON(r.Claims),
			asJSON(r.Verdict), asJSON(r.Amendments), asJSON(r.Decisions), asJSON(r.Override), asJSON(r.Attempts),
			string(r.Result), asJSON(r.Observations), r.Note, string(r.Supersedes), string(r.SupersededBy))
	}
	return c.row(cells)
}

// finish adds a row whose absence shows that the file was cut.
func (c csvEncoder) finish(head store.Checkpoint) error {
	if err := c.row([]string{2: "end_of_export", 10: head.String()}); err != nil {
		return err
	}
	c.rows.Flush()
	return c.rows.Error()
}

func (c csvEncoder) row(cells []string) error {
	row := make([]string, len(entryColumns)+len(recordColumns))
	for i, cell := range cells {
		row[i] = escapeFormulas(card.Visible(cell))
	}
	return c.rows.Write(row)
}

// escapeFormulas puts an apostrophe before anything that a spreadsheet would read as a formula.
func escapeFormulas(cell string) string {
	// Most cells need no regular expression.
	if !strings.Contains(cell, ";") && strings.TrimLeft(cell, ` "`+formulaSigns) == cell {
		return cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}

func list[S ~string](items []S) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ", ")
}

// asJSON leaves the cell of a zero value empty.
func asJSON(value any) string {
	if reflect.ValueOf(value).IsZero() {
		return ""
	}
	text, _ := json.Marshal(value) // it was read from JSON, so it can be written as JSON
	return string(text)
}
