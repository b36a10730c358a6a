package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

// column shows some of a result's metrics, in one cell for each heading.
type column struct {
	headings, units []string
	cells           func(metrics) []string
}

func figure(heading, unit string) column {
	return column{[]string{heading}, []string{unit}, func(m metrics) []string { return []string{threeDigits(m[unit])} }}
}

func bounded(heading, unit string, most float64) column {
	return column{[]string{heading, "Target"}, []string{unit}, func(m metrics) []string {
		return []string{threeDigits(m[unit]), verdict(m[unit], most, "")}
	}}
}

// ratio shows one metric divided by another. Its target is most or, if that is zero, any that the result reports.
func ratio(heading, over, under string, most float64) column {
	return column{[]string{heading, "Target"}, []string{over, under}, func(m metrics) []string {
		value := m[over] / m[under]
		return []string{fmt.Sprintf("%.2f×", value), verdict(value, cmp.Or(most, m["target"]), "×")}
	}}
}

func verdict(value, most float64, suffix string) string {
	switch {
	case most == 0:
		return absent
	case value <= most:
		return fmt.Sprintf("%g%s, met", most, suffix)
	default:
		return fmt.Sprintf("%g%s, **missed**", most, suffix)
	}
}

func threeDigits(value float64) string {
	return strconv.FormatFloat(value, 'f', max(0, 2-int(math.Floor(math.Log10(value)))), 64)
}

// resultTable has a row for each result.
type resultTable struct {
	*markdownTable
	columns []column
}

func newResultTable(columns []column) resultTable {
	headings := []string{""}
	for _, c := range columns {
		headings = append(headings, c.headings...)
	}
	return resultTable{newMarkdownTable(headings...), columns}
}

func (t resultTable) add(name string, values metrics) {
	cells := []string{name}
	for _, c := range t.columns {
		cells = append(cells, c.cells(values)...)
	}
	t.row(cells...)
}
