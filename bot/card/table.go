package card

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	columnRule = " │ "
	maxCell    = 40
	// A line that is wider than phoneWidth wraps on a phone. Up to fewItems then read better in a row each.
	phoneWidth = 40
	fewItems   = 12
	// linesPerTable keeps each heading in sight, and each block within what every platform takes.
	linesPerTable = 25
)

// tableRows lays the items' own values out as a table, which holds far more than a row for each. It returns nil
// unless every item has the same few plain values.
func tableRows(own [][]Row, remarks []Text) (rows []Row) {
	header := []string{"#"}
	for _, row := range own[0] {
		header = append(header, row.Label)
	}
	lines := make([][]string, len(own))
	for i, values := range own {
		lines[i] = []string{strconv.Itoa(i + 1)}
		for column, row := range values {
			if len(values) != len(own[0]) || row.Label != header[column+1] {
				return nil
			}
			lines[i] = append(lines[i], cellOf(row))
		}
		if len(values) == 0 || !fitInCells(lines[i]) {
			return nil
		}
	}
	if !fitInCells(header) {
		return nil
	}

	widths := columnWidths(append(slices.Clip(lines), header))
	if len(lines) <= fewItems && Width(tableLine(header, widths, nil)) > phoneWidth {
		return nil
	}
	for first := 0; first < len(lines); first += linesPerTable {
		end := min(first+linesPerTable, len(lines))
		text := []string{tableLine(header, widths, nil)}
		for i := first; i < end; i++ {
			text = append(text, tableLine(lines[i], widths, remarks[i]))
		}
		label := fmt.Sprintf("Items %d to %d", first+1, end)
		rows = append(rows, Row{Label: label, Block: strings.Join(text, "\n"), Table: true})
	}
	return rows
}

// cellOf returns a bare value or an amount of money, and "" for a row that says more than that.
func cellOf(row Row) string {
	isBare := len(row.Text) == 1 && row.Text[0].Style == Literal
	isMoney := len(row.Text) == 3 && (row.Text[1].Text == sentAs || row.Text[1].Text == storedAs)
	if row.Block != "" || (!isBare && !isMoney) {
		return ""
	}
	return row.Text[0].Text
}

// fitInCells refuses any text that could pass for two cells, or reorder its line, as right-to-left letters can.
func fitInCells(texts []string) bool {
	isUnfit := func(r rune) bool { return r == '|' || (r >= 0x500 && !unicode.Is(unicode.Sc, r)) }
	return !slices.ContainsFunc(texts, func(text string) bool {
		return text == "" || len(text) > maxCell || strings.ContainsFunc(text, isUnfit)
	})
}

func columnWidths(lines [][]string) []int {
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}

func tableLine(cells []string, widths []int, remark Text) string {
	padded := make([]string, len(cells))
	for i, cell := range cells {
		padded[i] = fmt.Sprintf("%-*s", widths[i], cell)
	}
	line := strings.Join(padded, columnRule)
	if len(remark) > 0 {
		line += " ← " + remark.String()
	}
	return strings.TrimRight(line, " ")
}
