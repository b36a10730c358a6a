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
	entryColumns  = []string{"seq", "at", "event", "proposal", "agent", "action", "state", "by", "account", "groups", "codes", "incident", "bypassed", "digest", "revision", "hash", "policy"}
	recordColumns = []string{"summary", "latest_state", "unverifiable", "intent", "claims", "verdict", "amendments", "decisions", "override", "attempts", "result", "observations", "note", "supersedes", "superseded_by"}
)

const formulaSigns = "-=+@－＝＋＠"

// formulaStart is where a spreadsheet may begin a formula: at the start of a cell, or after a semicolon,
// at which many locales split cells.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[` + formulaSigns + `])`)

// sheet writes a row for each entry.
type sheet struct{ rows *csv.Writer }

func newSheet(out io.Writer) sheet { return sheet{csv.NewWriter(out)} }

func (s sheet) begin(header) error { return s.row(slices.Concat(entryColumns, recordColumns)) }

func (s sheet) write(next step) error {
	e := next.entry
	var account, revision, file string
	if e.Account != (policy.Account{}) {
		account = e.Account.String()
	}
	if next.Policy != nil {
		revision, file = strconv.FormatInt(int64(e.Revision), 10), cmp.Or(next.Policy.Text, asJSON(next.Policy.Base64))
	}
	cells := []string{
		strconv.FormatInt(next.Seq, 10), e.At.UTC().Format(time.RFC3339Nano), string(e.Event), string(e.Proposal), string(e.Agent), string(e.Action),
		string(e.State), string(e.By), account, list(e.Groups), list(e.Codes), e.Incident, list(e.Bypassed), string(e.Digest), revision, next.Hash, file,
	}
	if r := next.Proposal; r != nil {
		cells = append(cells,
			r.Wording.Summary, string(r.State), string(r.Unverifiable), string(r.Intent), asJSON(r.Claims), asJSON(r.Verdict), asJSON(r.Amendments),
			asJSON(r.Decisions), asJSON(r.Override), asJSON(r.Attempts), string(r.Result), asJSON(r.Observations), r.Note, string(r.Supersedes), string(r.SupersededBy))
	}
	return s.row(cells)
}

// finish adds a row whose absence shows that the file was cut.
func (s sheet) finish(head store.Checkpoint) error {
	if err := s.row([]string{2: "end_of_export", 10: head.String()}); err != nil {
		return err
	}
	s.rows.Flush()
	return s.rows.Error()
}

func (s sheet) row(cells []string) error {
	row := make([]string, len(entryColumns)+len(recordColumns))
	for i, cell := range cells {
		row[i] = inert(card.Visible(cell))
	}
	return s.rows.Write(row)
}

func inert(cell string) string {
	if !strings.Contains(cell, ";") && strings.TrimLeft(cell, ` "`+formulaSigns) == cell { // spares most cells the search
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
