package measure

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/store"
)

// Summary is the measures of a period along one dimension.
type Summary struct {
	Period     `json:",inline"`
	By         Dimension   `json:"by"`
	Rows       []Row       `json:"rows"`
	Total      Row         `json:"total"`
	Reviewers  []*Workload `json:"reviewers"`
	Findings   Findings    `json:"findings"`
	Unreadable int         `json:"unreadable_entries"`
}

func (l *Ledger) summary(period Period, by Dimension) Summary {
	return Summary{period, by, l.rows(by), l.total(), l.reviewers(), l.findings(), l.Unreadable}
}

// Caveat says what the figures leave out, or is empty.
func (s Summary) Caveat() string {
	if s.Unreadable == 0 {
		return ""
	}
	return fmt.Sprintf("Audit entries left out because their proposal is damaged or missing: %d.", s.Unreadable)
}

// Report is a period's summary, with what is waiting and what is owed now.
type Report struct {
	Summary `json:",inline"`
	Open    store.OpenReviews `json:"open"`
}

// Read makes a report. Its memory does not grow with the period.
func Read(ctx context.Context, source store.MeasureSource, period Period, by Dimension, now time.Time) (Report, error) {
	ledger, err := readPeriod(ctx, source, period)
	if err != nil {
		return Report{}, err
	}
	err = source.EachPending(ctx, func(p store.Proposal) {
		if !lifecycle.ExpiredBy(p, now) { // no server may be running to say so
			ledger.at(ledger.keyOf(&p)).Queue.merge(Queue{1, waited(&p, now)})
		}
	})
	if err != nil {
		return Report{}, err
	}
	open, err := source.OpenReviews(ctx, now)
	return Report{ledger.summary(period, by), open}, err
}

// MarshalJSON lists every counter, so that a reader need not take a missing one for zero.
func (r Row) MarshalJSON() ([]byte, error) {
	counts := map[Counter]int{}
	for _, counter := range Counters {
		counts[counter.Name] = r.Counts[counter.Name]
	}
	return json.Marshal(struct {
		Name          string              `json:"name"`
		Counts        map[Counter]int     `json:"counts"`
		RejectionRate *float64            `json:"rejection_rate"`
		EditRate      *float64            `json:"edit_rate"`
		FirstReview   Times               `json:"time_to_first_review"`
		Closure       Times               `json:"override_time_to_closure"`
		Outcomes      map[store.State]int `json:"outcomes"`
		Waiting       int                 `json:"waiting"`
		Oldest        int64               `json:"queue_oldest_age_seconds"`
	}{
		Name:          r.Name,
		Counts:        counts,
		RejectionRate: r.rate(Rejections),
		EditRate:      r.rate(Edits),
		FirstReview:   r.FirstReview,
		Closure:       r.Closure,
		Outcomes:      r.Outcomes,
		Waiting:       r.Queue.Waiting,
		Oldest:        int64(r.Queue.Oldest.Seconds()),
	}, json.Deterministic(true))
}
