package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/store"
)

// digestFindings is how many findings of each kind a digest lists, so that it fits in one message.
const digestFindings = 5

// Digest summarises a period for oversight. It is empty if no proposal was sent for review or decided.
func Digest(ctx context.Context, source store.MeasureSource, period Period, now time.Time) (store.Notice, error) {
	ledger, err := readPeriod(ctx, source, period)
	total := ledger.total()
	if err != nil || total.Counts[Reviews]+total.Counts[Decisions] == 0 {
		return store.Notice{}, err
	}
	open, err := source.OpenReviews(ctx, now)
	lead := fmt.Sprintf("%s sent for review. %d decided, of which %d rejected and %d edited.",
		english.Plural(total.Counts[Reviews], "proposal", ""),
		total.Decided(), total.Counts[Rejections], total.Counts[Edits])
	if total.FirstReview.Count > 0 {
		lead += " The median time to a first review was " + total.FirstReview.text(50) + "."
	}
	if total.saved() > 0 {
		lead += " " + total.savedSentence()
	}
	lines := slices.Concat([]string{lead}, ledger.findings().rawLines(digestFindings), []string{Owed(open)})
	return store.Notice{
		Routine: true,
		Title:   "Reviews in the week to " + period.To.UTC().Format("2 Jan 2006"),
		Text:    strings.Join(lines, "\n"),
	}, err
}
