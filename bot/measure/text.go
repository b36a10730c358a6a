package measure

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/store"
)

// WriteText writes the report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "From %s to %s, by %s.\n", card.Timestamp(r.From), card.Timestamp(r.To), r.By)
	if len(r.Rows) == 0 {
		fmt.Fprintln(out, "Nothing happened in this period, and nothing is waiting.")
	} else {
		for _, table := range append(r.Tables(), r.queueTable()) {
			fmt.Fprintf(out, "\n%s\n", table.Title)
			for _, cells := range append([][]string{table.Columns}, table.Rows...) {
				fmt.Fprintf(out, "  %s\n", strings.Join(cells, "\t"))
			}
		}
		fmt.Fprintf(out, "\nWorth a look\n  %s\n", strings.Join(r.Findings.Lines(), "\n  "))
	}
	fmt.Fprintf(out, "\n%s\n", strings.TrimSpace(Owed(r.Open)+"\n"+r.Caveat()))
	return out.Flush()
}

// Owed says how many second looks and override reviews are open.
func Owed(open store.OpenReviews) string {
	secondLooks := english.Plural(int(open.SecondLooks), "second look", "")
	overrides := english.Plural(int(open.Overrides), "override", "")
	return fmt.Sprintf("Open now: %s, and %s (%d overdue).", secondLooks, overrides, open.OverridesOverdue)
}
