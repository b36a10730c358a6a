package measure

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// nothing stands where there is no figure, which is not the same as zero.
const nothing = "-"

// Table is figures in words, for a terminal or a page. The first cell of a row names it.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]string
}

type column struct {
	heading string
	cell    func(*Figures) string
}

func counted(heading string, counter Counter) column {
	return column{heading, func(f *Figures) string { return strconv.Itoa(f.Counts[counter]) }}
}

func withRate(heading string, counter Counter) column {
	return column{heading, func(f *Figures) string {
		if rate := f.rate(counter); rate != nil {
			return fmt.Sprintf("%d (%.0f%%)", f.Counts[counter], 100**rate)
		}
		return nothing
	}}
}

func (s Summary) table(title string, columns ...column) Table {
	t := Table{Title: title, Columns: []string{strings.ToUpper(string(s.By[:1])) + string(s.By[1:])}}
	for _, c := range columns {
		t.Columns = append(t.Columns, c.heading)
	}
	for _, row := range append(slices.Clip(s.Rows), s.Total) {
		cells := []string{card.Visible(row.Name)}
		for _, c := range columns {
			cells = append(cells, c.cell(row.Figures))
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// Tables lays out the period's measures.
func (s Summary) Tables() []Table {
	tables := []Table{
		s.table("Reviews", counted("Proposed", Proposals), counted("For review", Reviews),
			column{"Decided", func(f *Figures) string { return strconv.Itoa(f.Decided()) }},
			withRate("Rejected", Rejections), withRate("Edited", Edits),
			counted("Approved near expiry", LateApprovals), counted("Decisions", Decisions)),
		s.table("Time to first review, and escalation",
			column{"Median", func(f *Figures) string { return f.FirstReview.text(50) }},
			column{"9 in 10", func(f *Figures) string { return f.FirstReview.text(90) }},
			column{"Longest", func(f *Figures) string { return f.FirstReview.text(100) }},
			counted("Escalated", Escalations), counted("Then abandoned", Abandonments)),
		s.table("Trouble",
			counted("Mismatches", Mismatches), counted("Duplicates", Duplicates), counted("Reversals", Reversals),
			counted("Incidents, approved", Incidents), counted("Incidents, unreviewed", UnreviewedIncidents)),
		s.table("Overrides", counted("Given", Overrides),
			column{"Closed", func(f *Figures) string { return strconv.Itoa(f.Closure.Count) }},
			column{"Median to close", func(f *Figures) string { return f.Closure.text(50) }},
			column{"Longest", func(f *Figures) string { return f.Closure.text(100) }}),
	}
	if s.Total.saved() > 0 {
		tables = slices.Insert(tables, 1, s.savedTable())
	}
	if len(s.Reviewers) == 0 {
		return tables
	}
	workload := Table{
		Title:   "Reviewer workload",
		Columns: []string{"Reviewer", "For", "Decisions", "Rejected", "Edited", "Median time"},
	}
	for _, w := range s.Reviewers {
		workload.Rows = append(workload.Rows, []string{
			card.Brief(w.Name), card.Visible(string(w.Group)),
			strconv.Itoa(w.Times.Count), strconv.Itoa(w.Rejected), strconv.Itoa(w.Edited), w.Times.text(50),
		})
	}
	return append(tables, workload)
}

func (r Report) queueTable() Table {
	return r.table("Waiting now",
		column{"Proposals", func(f *Figures) string { return strconv.Itoa(f.Queue.Waiting) }},
		column{"Oldest", func(f *Figures) string { return f.Queue.age() }})
}

// QueueTable lays out the queues of the groups in the scope.
func QueueTable(queues map[policy.GroupName]Queue, scope Scope) Table {
	t := Table{Title: "Waiting now", Columns: []string{"With a seat for", "Proposals", "Oldest"}}
	for _, group := range slices.Sorted(maps.Keys(queues)) {
		if scope.Has(group) {
			queue := queues[group]
			t.Rows = append(t.Rows, []string{card.Visible(string(group)), strconv.Itoa(queue.Waiting), queue.age()})
		}
	}
	return t
}

func (q Queue) age() string {
	if q.Waiting == 0 {
		return nothing
	}
	return Span(q.Oldest)
}
