package card

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

const (
	factsHeading     = "Facts read from the target"
	ruleFactsHeading = "Also read for the rules"
	// maxListRows is how many rows a fact that is a list may take before it counts as detail, unless `show` says
	// which of them lead.
	maxListRows = 12
	// maxChangeLines is how much of a text's change is shown. The text itself follows whole, among the facts.
	maxChangeLines = 12
)

// factSections returns the facts that lead on the card, and a folded section with the rest.
func factSections(id policy.ID, intent policy.Intent, wording policy.Wording) (leading, rest Section) {
	leading = Section{Heading: factsHeading, Bulk: true}
	rest = Section{Heading: ruleFactsHeading, Bulk: true}
	var facts map[string]jsontext.Value
	_ = json.Unmarshal(wording.Secrets.Scrubber(intent.Args).JSON(intent.Facts), &facts) // they are canonical JSON

	var folded Text
	for _, name := range factOrder(facts, wording) {
		view := wording.Facts[name]
		rows := factRows(name, facts[name], wording)
		isLongList := !view.Partial && view.Format == "" && facts[name].Kind() == '[' && len(rows) > maxListRows
		hidden := len(rest.Rows)
		for _, row := range rows {
			if view.Leads(row.path[1:]) && !isLongList {
				leading.Rows = append(leading.Rows, row.Row)
			} else {
				rest.Rows = append(rest.Rows, row.Row)
			}
		}
		if len(rest.Rows) > hidden {
			folded = append(folded, literal(name), plain(", "))
		}
	}
	if len(folded) > 0 {
		values := english.Plural(len(rest.Rows), "more value", "")
		rest.Folded = slices.Concat(prose(plainf("%s of ", values)), folded[:len(folded)-1],
			prose(plain(". To see them, type "), literal(showLine(id))))
	}
	return leading, rest
}

// factOrder puts whole texts last, so that a long one does not push the short facts out of sight.
func factOrder(facts map[string]jsontext.Value, wording policy.Wording) []string {
	return slices.SortedFunc(maps.Keys(facts), func(a, b string) int {
		return cmp.Or(cmp.Compare(wording.Facts[a].Format, wording.Facts[b].Format), cmp.Compare(a, b))
	})
}

func factRows(name string, fact jsontext.Value, wording policy.Wording) []argumentRow {
	w := argumentWalk{wording: policy.Wording{Readings: wording.Readings}, facts: true}
	w.decoder = jsontext.NewDecoder(bytes.NewBuffer(fact))
	w.format = wording.Facts[name].Format
	label := fieldLabel("", name)
	w.value(label, policy.Path{name})
	if w.gaveUp {
		return []argumentRow{{Row{Label: label + ", as JSON", Block: visibleBlock(string(fact))}, policy.Path{name}}}
	}
	return w.rows
}

func diffRow(label, diff string) Row {
	if diff == "" {
		return Row{Label: label, Text: prose(muted("no difference"))}
	}
	return Row{Label: label, Block: visibleBlock(strings.TrimSuffix(diff, "\n")), Diff: true}
}

// factChangeRows say how the facts differ from those of the proposal that this one replaces. Changes to long
// texts come last, so that they do not push the others out of sight.
func factChangeRows(wording policy.Wording) (rows []Row) {
	changes := wording.FactChanges
	if changes == nil {
		return nil
	}
	var texts []Row
	for _, change := range changes.Changes {
		row := changeRow(change.Edit, "")
		row.Label = clip(Visible(change.Name), maxLabel)
		if row.Diff {
			texts = append(texts, shortenChange(row, change.Edit))
		} else {
			rows = append(rows, row)
		}
	}
	rows = append(rows, texts...)
	if changes.More > 0 {
		rows = append(rows, Row{Text: prose(muted(english.Plural(changes.More, "more value", "") + " changed too."))})
	}
	return rows
}

func shortenChange(row Row, edit policy.Edit) Row {
	if string(edit.Before) == `""` { // lines were only added, so no empty line was removed
		row.Block = strings.TrimPrefix(row.Block, "- \n")
	}
	lines := strings.Split(row.Block, "\n")
	if len(lines) > maxChangeLines {
		row.Text = prose(muted("Only the start of this change is shown here."))
		row.Block = strings.Join(lines[:maxChangeLines], "\n")
	}
	return row
}
