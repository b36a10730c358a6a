package console

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
)

var (
	measuresTemplate = parsePage[measuresView]("measures.html")
	measuredPeriods  = []int{7, 30, measure.MaxDays}
)

// Measures is where the figures of /measures come from.
type Measures interface {
	// Dashboard returns what the viewer may see of the last days. An error means that the store is away.
	Dashboard(ctx context.Context, viewer policy.Account, days int, by measure.Dimension) (bot.Dashboard, error)
}

// ServeMeasures adds the page /measures. It must be called before the console serves.
func (c *Console) ServeMeasures(source Measures) {
	mux := http.NewServeMux()
	mux.Handle("GET /measures", c.signedIn(func(w http.ResponseWriter, r *http.Request, s session) {
		c.showMeasures(w, r, s, source)
	}))
	mux.Handle("/", c.handler)
	c.handler = mux
}

type measuresView struct {
	bot.Dashboard
	Periods    []int
	Dimensions []measure.Dimension
	Charts     []barChart
	// Notes are the findings, which are for oversight.
	Notes []string
	// Behind is the time up to which history has been read, unless it all has.
	Behind string
}

func (c *Console) showMeasures(w http.ResponseWriter, r *http.Request, s session, source Measures) {
	days, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("days"), "30"))
	by, err := measure.ParseDimension(cmp.Or(r.URL.Query().Get("by"), string(measure.ByTier)))
	if err != nil || !slices.Contains(measuredPeriods, days) {
		c.explain(w, r, notFound)
		return
	}
	dashboard, err := source.Dashboard(r.Context(), s.account(), days, by)
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	view := measuresView{
		Dashboard: dashboard, Periods: measuredPeriods, Dimensions: measure.Dimensions,
		Charts: []barChart{decisionsChart(dashboard.Days), firstReviewChart(dashboard.Total.FirstReview)},
	}
	if dashboard.Scope.Everything {
		view.Notes = append(dashboard.Findings.Lines(), dashboard.Owed)
	}
	if !dashboard.ReadUpTo.IsZero() {
		view.Behind = card.Timestamp(dashboard.ReadUpTo)
	}
	measuresTemplate.render(c, w, r, http.StatusOK, "Measures", view)
}

func decisionsChart(days []measure.Daily) barChart {
	chart := barChart{
		Title:  "Proposals decided each day",
		Axis:   "Day",
		Series: []string{"Approved", "Rejected", "Edited"},
	}
	for _, day := range days {
		label := day.Start.Format("2 Jan")
		chart.add(label, day.Counts[measure.Approvals], day.Counts[measure.Rejections], day.Counts[measure.Edits])
	}
	chart.Ticks = []string{chart.Bars[0].Label, chart.Bars[len(days)/2].Label, chart.Bars[len(days)-1].Label}
	return chart
}

func firstReviewChart(times measure.Times) barChart {
	chart := barChart{Title: "Time to first review", Axis: "Wait", Series: []string{"First reviews"}}
	shorter := 0
	for _, bound := range append(slices.Clip(measure.Bounds), time.Duration(math.MaxInt64)) {
		label := "more"
		within := times.Within(bound)
		if bound < math.MaxInt64 {
			label = "≤" + measure.Span(bound)
		}
		chart.add(label, within-shorter)
		shorter = within
		chart.Ticks = append(chart.Ticks, label)
	}
	return chart
}
