package console

import (
	"strconv"

	"github.com/countersign-bot/countersign/bot/measure"
)

// barChart is drawn in units of one bar by one count, and stretched to fit. Its words stand outside the drawing.
type barChart struct {
	Title, Axis   string
	Series, Ticks []string
	Bars          []chartBar
	Peak          int
}

type chartBar struct {
	Label string
	Parts []chartPart // one for each series, from the bottom up
}

type chartPart struct{ Base, Count int }

func (c *barChart) add(label string, counts ...int) {
	bar := chartBar{Label: label}
	height := 0
	for _, count := range counts {
		bar.Parts = append(bar.Parts, chartPart{height, count})
		height += count
	}
	c.Bars = append(c.Bars, bar)
	c.Peak = max(c.Peak, height)
}

// Table holds the same figures, for those who do not see the drawing.
func (c barChart) Table() measure.Table {
	table := measure.Table{Title: c.Title, Columns: append([]string{c.Axis}, c.Series...)}
	for _, bar := range c.Bars {
		cells := []string{bar.Label}
		for _, part := range bar.Parts {
			cells = append(cells, strconv.Itoa(part.Count))
		}
		table.Rows = append(table.Rows, cells)
	}
	return table
}
