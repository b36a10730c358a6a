// Package metrics serves the measures to Prometheus. Every label is a name from the policy, or a state.
package metrics

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/measure"
)

// readTimeout leaves a scrape the time to say that the database is away.
const readTimeout = 5 * time.Second

// Config is what the metrics are read from.
type Config struct {
	Measures bot.Measures
	Ready    func(context.Context) bool
	Log      *slog.Logger
}

// New starts counting, and returns the handler of /metrics.
func New(config Config) http.Handler {
	config.Measures.StartCounting()
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{config})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

type collector struct{ Config }

// Describe announces nothing, since which series there are depends on the policy and the traffic.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what cannot be read, so that an outage never looks like an empty queue.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	out := scrape(metrics)
	ready := 0.0
	if c.Ready(ctx) {
		ready = 1
	}
	out.gauge("ready", "1 if this replica answers /readyz with 200.", nil, ready)
	out.gauge("outbox_oldest_job_age_seconds", "How long this replica's oldest job has been due.",
		nil, c.Measures.OldestJobAge().Seconds())

	counted, countErr := c.Measures.Counted(ctx)
	for key, figures := range counted {
		out.figures(key, figures)
	}
	backlog, backlogErr := c.Measures.Backlog(ctx)
	if backlogErr == nil {
		out.backlog(backlog)
	}
	if err := errors.Join(countErr, backlogErr); err != nil {
		c.Log.Error("some metrics cannot be read", "error", err)
	}
}

type scrape chan<- prometheus.Metric

// figures includes the zeros, since Prometheus sees no increase in a series whose first value is one.
func (s scrape) figures(key measure.Key, f *measure.Figures) {
	labels := prometheus.Labels{"tier": string(key.Tier), "group": string(key.Group), "action": string(key.Action)}
	for _, counter := range measure.Counters {
		s.counter(string(counter.Name), counter.Meaning, labels, f.Counts[counter.Name])
	}
	s.histogram("time_to_first_review_seconds", "From a proposal to its first approval, rejection or edit.",
		labels, f.FirstReview)
	s.histogram("override_time_to_closure_seconds", "From an override to the closing of its after-action review.",
		labels, f.Closure)
	for _, state := range measure.Outcomes {
		labels["state"] = string(state)
		s.counter("outcomes", "Times that a proposal entered the state.", labels, f.Outcomes[state])
	}
}

func (s scrape) backlog(b bot.Backlog) {
	for group, queue := range b.Queues {
		labels := prometheus.Labels{"group": string(group)}
		s.gauge("queue_waiting", "Pending proposals in which the group has a seat.", labels, float64(queue.Waiting))
		s.gauge("queue_oldest_age_seconds", "The age of the oldest pending proposal in which the group has a seat.",
			labels, queue.Oldest.Seconds())
	}
	s.gauge("overrides_open", "Overrides whose after-action review is open.", nil, float64(b.Open.Overrides))
	s.gauge("overrides_overdue", "Overrides whose after-action review is overdue.",
		nil, float64(b.Open.OverridesOverdue))
	s.gauge("second_looks_open", "Approvals drawn for a second look that nobody has closed.",
		nil, float64(b.Open.SecondLooks))
}

func (s scrape) counter(name, help string, labels prometheus.Labels, count int) {
	s.send(prometheus.NewConstMetric(describe(name+"_total", help, labels), prometheus.CounterValue, float64(count)))
}

func (s scrape) gauge(name, help string, labels prometheus.Labels, value float64) {
	s.send(prometheus.NewConstMetric(describe(name, help, labels), prometheus.GaugeValue, value))
}

func (s scrape) histogram(name, help string, labels prometheus.Labels, times measure.Times) {
	buckets := make(map[float64]uint64, len(measure.Bounds))
	for _, bound := range measure.Bounds {
		buckets[bound.Seconds()] = uint64(times.Within(bound))
	}
	desc := describe(name, help, labels)
	s.send(prometheus.NewConstHistogram(desc, uint64(times.Count), times.Sum.Seconds(), buckets))
}

func (s scrape) send(metric prometheus.Metric, err error) {
	if err != nil {
		metric = prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	s <- metric
}

func describe(name, help string, labels prometheus.Labels) *prometheus.Desc {
	return prometheus.NewDesc("countersign_"+name, help, nil, labels)
}
